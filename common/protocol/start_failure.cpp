#include "common/protocol/start_failure.hpp"

#include <fcntl.h>

#include "common/os/unix_socket.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::protocol {

void telling_clients_of_failure(const Descriptor& listener, const std::function<void()>& start) {
    try {
        start();
    } catch (const std::exception&) {
        const std::string reply =
            encode(Reply{Failure{Fault::system, "the coordinator cannot start: " + Failure::current("starting").message,
                                 Reason::cannot_start}});
        try {
            if (listener && ::fcntl(listener.get(), F_SETFL, O_NONBLOCK) == 0) {
                while (Descriptor socket = accept_from(listener)) {
                    Channel client(std::move(socket));
                    client.queue(reply);
                    client.flush();
                }
            }
        } catch (const std::exception&) {
            // The first failure is the one to report.
        }
        throw;
    }
}

}  // namespace millrace::protocol

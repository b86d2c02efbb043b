#include "coordinator/requests/listener.hpp"

#include <unistd.h>
#include "common/base/log.hpp"
#include "common/os/descriptor_reserve.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::coordinator {

using namespace protocol;

/// If segments and keys have taken the descriptors instead, keeping clients out would help nobody.
bool Listener::is_crowded_by_clients() const {
    return std::any_of(clients_.begin(), clients_.end(), [](const auto& client) {
        return descriptors_at(client->socket().get()) != Descriptors::plenty && !client->must_stay;
    });
}

void Listener::accept_connections() {
    try {
        for (;;) {
            if (descriptors_now() == Descriptors::reserved && is_crowded_by_clients())
                return host_.loop.after(std::chrono::milliseconds(20), [this] { accept_connections(); });
            Descriptor socket = accept_from(socket_);
            if (!socket) break;
            const auto connection = std::make_shared<Connection>(host_.loop, std::move(socket), spool_);
            // An abstract socket has no permissions to keep other users out.
            if (host_.address.is_private() && connection->peer().uid != ::geteuid()) continue;
            clients_.insert(connection);
            if (!host_.address.is_private() && descriptors_at(connection->socket().get()) != Descriptors::plenty)
                connection->close_once_waiting();
            Connection* const own = connection.get();
            connection->serve({[this, own](Frame frame) { on_frame(own->shared_from_this(), std::move(frame)); },
                               [this, own] { forget(own->shared_from_this()); }});
        }
        watch_.when_readable([this] { accept_connections(); });
    } catch (const std::exception& error) {
        // Out of descriptors, most likely. Those who wait stay in the backlog until some are free.
        log_warning("{}", error.what());
        host_.loop.after(std::chrono::seconds(1), [this] { accept_connections(); });
    }
}

void Listener::on_frame(const std::shared_ptr<Connection>& connection, Frame frame) {
    const auto request = decode<Request>(frame.bytes);
    Call call = rights_.identify(connection);
    call.files = std::make_shared<std::vector<Descriptor>>(std::move(frame.descriptors));
    const bool enlists = std::holds_alternative<Enlist>(request);
    connection->must_stay |=
        enlists || std::holds_alternative<Produce>(request) || std::holds_alternative<AskLease>(request);
    connection->is_busy = !std::holds_alternative<AwaitJob>(request) && !std::holds_alternative<AskProgress>(request);
    answering_errors(call.respond, [&] {
        rights_.check(request, call);
        handlers_.on_request(request, call);
        if (enlists) forget(connection);
    });
    connection->has_made_request = true;
}

void Listener::forget(const std::shared_ptr<Connection>& connection) {
    handlers_.on_left(connection.get());
    clients_.erase(connection);
}

}  // namespace millrace::coordinator

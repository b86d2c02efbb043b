#include "coordinator/workers/router.hpp"

#include <unistd.h>

#include <utility>
#include <zmq.hpp>

namespace millrace::coordinator {

struct Router::Socket {
    explicit Socket(Descriptor listener) {
        router.set(zmq::sockopt::router_mandatory, true);
        router.set(zmq::sockopt::linger, 0);
        // The scheduler's credit bounds both queues, so ZeroMQ need never drop or block.
        router.set(zmq::sockopt::sndhwm, 0);
        router.set(zmq::sockopt::rcvhwm, 0);
        const uid_t user = ::geteuid();
        if (::zmq_setsockopt(router.handle(), ZMQ_IPC_FILTER_UID, &user, sizeof(user)) != 0) throw zmq::error_t();
        // With a descriptor given, the endpoint is only a label.
        router.set(zmq::sockopt::use_fd, listener.release());
        router.bind("ipc://@orders");
    }

    zmq::context_t context{1, 4};
    zmq::socket_t router{context, zmq::socket_type::router};
};

Router::Router(EventLoop& loop, Descriptor listener, Handler on_message)
    : loop_(loop),
      on_message_(std::move(on_message)),
      socket_(std::make_unique<Socket>(std::move(listener))),
      watch_(loop, socket_->router.get(zmq::sockopt::fd)) {
    drain();
    await_input();
}

Router::~Router() = default;

void Router::await_input() {
    watch_.when_readable([this] {
        drain();
        await_input();
    });
}

/// ZMQ_FD signals only changes, so it is safe to wait on only after ZMQ_EVENTS has said that nothing is there.
void Router::drain() {
    zmq::socket_t& router = socket_->router;
    while ((router.get(zmq::sockopt::events) & ZMQ_POLLIN) != 0) {
        zmq::message_t identity, body;
        if (!router.recv(identity, zmq::recv_flags::dontwait)) continue;
        // A message arrives whole, so its other frames are there.
        for (bool more = identity.more(); more && router.recv(body, zmq::recv_flags::dontwait);) more = body.more();
        on_message_(identity.to_string(), body.to_string_view());
    }
}

bool Router::send(const std::string& identity, std::string_view bytes) {
    // A send can swallow the signal of a message that has come in.
    if (!std::exchange(drain_is_due_, true)) {
        loop_.post([this] {
            drain_is_due_ = false;
            drain();
        });
    }
    try {
        return socket_->router.send(zmq::buffer(identity), zmq::send_flags::sndmore | zmq::send_flags::dontwait) &&
               socket_->router.send(zmq::buffer(bytes), zmq::send_flags::dontwait);
    } catch (const zmq::error_t& error) {
        if (error.num() != EHOSTUNREACH) throw;
        return false;
    }
}

}  // namespace millrace::coordinator

#include "coordinator/requests/connection.hpp"

#include <sys/socket.h>

#include "common/base/log.hpp"
#include "common/base/units.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::coordinator {

using namespace protocol;

/// The largest request names `max_partitions` files of PATH_MAX bytes each.
constexpr Channel::Limits request_limits{8 * mebibyte, 2 * max_partitions};

Connection::Connection(EventLoop& loop, Descriptor socket, std::shared_ptr<Spool> spool)
    : channel_(std::move(socket), request_limits),
      outbox_(std::move(spool)),
      peer_(peer_of(channel_.socket())),
      loop_(loop),
      watch_(loop, channel_.socket().get()) {}

void Connection::serve(Handlers handlers) {
    handlers_ = std::move(handlers);
    if (!std::exchange(reading_, true)) await_input();
}

void Connection::await_input() {
    watch_.when_readable([this] {
        read_now();
        if (!closed_) await_input();
    });
}

void Connection::read_now() {
    try {
        while (auto frame = closed_ ? std::nullopt : channel_.try_receive()) {
            const auto on_frame = handlers_.on_frame;  // It may replace itself.
            on_frame(std::move(*frame));
        }
        if (channel_.closed()) close();
    } catch (const std::exception&) {
        const Failure failure = Failure::current("reading a request");
        log_warning("dropped the connection of process {}: {}", peer_.pid, failure.message);
        reply(failure);
        close();
    }
}

void Connection::send(std::string_view bytes, std::vector<SharedDescriptor> descriptors) {
    if (closed_) return;
    try {
        outbox_.add(bytes, std::move(descriptors));
    } catch (const Error& error) {
        // A `Failure` would pass for the job's own. A client that waits for a job connects and asks again.
        return drop(error);
    }
    if (!flushing_) flush();
}

void Connection::reply(const Reply& reply, std::vector<SharedDescriptor> descriptors) {
    if (!std::holds_alternative<Progress>(reply) && !std::holds_alternative<JobLog>(reply)) is_busy = false;
    send(encode(reply), std::move(descriptors));
}

void Connection::flush() {
    try {
        flushing_ = !outbox_.flush(channel_);
        if (flushing_) watch_.when_writable([this] { flush(); });
    } catch (const Error& error) {
        drop(error);
    }
}

void Connection::drop(const Error& why) {
    log_warning("dropped the connection of process {}: {}", peer_.pid, why.what());
    close();
}

void Connection::close_once_waiting() {
    // Wait over a second, after which the client no longer counts the coordinator as having been away.
    loop_.after(std::chrono::milliseconds(1100), [weak = weak_from_this()] {
        const auto self = weak.lock();
        if (!self || self->closed_ || self->must_stay) return;
        self->read_now();
        !self->is_busy && !self->must_stay && !self->flushing_ ? self->close() : self->close_once_waiting();
    });
}

void Connection::close() {
    if (std::exchange(closed_, true)) return;
    ::shutdown(channel_.socket().get(), SHUT_RDWR);
    // Deferred, so that no caller finds the connection or its owner destroyed in mid-call.
    loop_.post([self = shared_from_this()] { self->handlers_.on_close(); });
}

}  // namespace millrace::coordinator

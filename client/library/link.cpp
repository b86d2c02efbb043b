#include "client/library/link.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <thread>

#include "client/retries.hpp"
#include "common/os/process_setup.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::library {
namespace {

Descriptor reach(const protocol::Address& address) {
    Descriptor socket = address.try_connect();
    if (!socket) throw StatusError(MILLRACE_RETRY, address.why_unreachable());
    return socket;
}

/// The channel's own message blames the cluster, in whose programs it usually runs.
std::optional<protocol::Frame> next_frame(protocol::Channel& channel) {
    try {
        return channel.try_receive();
    } catch (const Error& error) {
        if (std::string_view(error.what()).find("too many open files") == std::string_view::npos) throw;
        fail(Fault::system,
             "this process may open {} files, too few for a lease's segments. Raise its limit (ulimit -n), or the "
             "cluster's segment_size",
             open_file_limit());
    }
}

}  // namespace

Deadline::Deadline(std::int64_t timeout_ms) : timeout_ms_(timeout_ms) {}

int Deadline::left_ms() const {
    if (timeout_ms_ < 0) return -1;
    const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
    return static_cast<int>(std::clamp<std::int64_t>(timeout_ms_ - spent.count(), 0, INT_MAX));
}

void Deadline::expire(std::string_view awaited) const {
    throw StatusError(MILLRACE_TIMEOUT, fmt::format("still waiting for {} after {} ms", awaited, timeout_ms_));
}

void Deadline::wait(std::initializer_list<int> descriptors, std::string_view awaited) const {
    std::vector<pollfd> entries;
    for (const int descriptor : descriptors) entries.push_back({descriptor, POLLIN, 0});
    for (;;) {
        const int left = left_ms();
        const int ready = ::poll(entries.data(), entries.size(), left);
        if (ready > 0) return;
        if (ready < 0 && errno != EINTR) fail_with_errno(Fault::system, "wait for", awaited);
        if (left == 0) expire(awaited);
    }
}

void Deadline::pause(std::string_view awaited) const {
    const std::chrono::milliseconds left(left_ms());
    if (left.count() == 0) expire(awaited);
    std::this_thread::sleep_for(left.count() < 0 ? client::reconnect_pause : std::min(left, client::reconnect_pause));
}

LinkClosed::LinkClosed()
    : StatusError(MILLRACE_RETRY,
                  "the coordinator stopped. Once it is back, add or find the circuit and begin the job again") {}

Link::Link(const protocol::Address& address) : channel_(reach(address)) {}

Link::~Link() {
    if (channel_.socket() && ::getpid() == creator_) ::shutdown(descriptor(), SHUT_RDWR);
}

std::optional<Link> Link::try_open(const protocol::Address& address) {
    Descriptor socket = address.try_connect();
    return socket ? std::optional(Link(std::move(socket))) : std::nullopt;
}

void Link::send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files) {
    channel_.send(protocol::encode(request), std::move(files));
}

std::optional<protocol::Reply> Link::try_receive() {
    while (auto frame = next_frame(channel_)) {
        auto reply = protocol::decode<protocol::Reply>(frame->bytes);
        if (const auto* failure = std::get_if<protocol::Failure>(&reply)) {
            // That is no answer to the request, whose job may still be proved.
            if (failure->reason == protocol::Reason::cannot_start) throw LinkClosed(failure->message);
            failure->raise();
        }
        if (std::holds_alternative<protocol::Progress>(reply)) continue;
        files_ = std::move(frame->descriptors);
        return reply;
    }
    if (channel_.closed()) throw LinkClosed();
    return std::nullopt;
}

protocol::Reply Link::receive(const Deadline& deadline) {
    for (;;) {
        if (auto reply = try_receive()) return std::move(*reply);
        deadline.wait({descriptor()}, "the coordinator's answer");
    }
}

void Link::check_alive() const {
    pollfd entry{descriptor(), POLLRDHUP, 0};
    if (::poll(&entry, 1, 0) > 0) throw LinkClosed();
}

}  // namespace millrace::library

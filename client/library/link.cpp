#include "client/library/link.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>
#include <climits>

#include "common/os/process_setup.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::library {
namespace {

[[noreturn]] void fail_as_restarted() {
    throw StatusError(MILLRACE_RETRY,
                      "the coordinator stopped, and with it went its circuits and jobs. Once it is back, add or find "
                      "the circuit and begin the job again");
}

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

void Deadline::wait(std::initializer_list<int> descriptors, std::string_view awaited) const {
    std::vector<pollfd> entries;
    for (const int descriptor : descriptors) entries.push_back({descriptor, POLLIN, 0});
    for (;;) {
        const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
        const std::int64_t left_ms =
            timeout_ms_ < 0 ? -1 : std::clamp<std::int64_t>(timeout_ms_ - spent.count(), 0, INT_MAX);
        const int ready = ::poll(entries.data(), entries.size(), static_cast<int>(left_ms));
        if (ready > 0) return;
        if (ready < 0 && errno != EINTR) fail_with_errno(Fault::system, "wait for", awaited);
        if (left_ms == 0) {
            throw StatusError(MILLRACE_TIMEOUT, fmt::format("still waiting for {} after {} ms", awaited, timeout_ms_));
        }
    }
}

Link::Link(const protocol::Address& address) : channel_(reach(address)) {}

void Link::send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files) {
    channel_.send(protocol::encode(request), std::move(files));
}

std::optional<protocol::Reply> Link::try_receive() {
    while (auto frame = next_frame(channel_)) {
        auto reply = protocol::decode<protocol::Reply>(frame->bytes);
        if (const auto* failure = std::get_if<protocol::Failure>(&reply)) failure->raise();
        if (std::holds_alternative<protocol::Progress>(reply)) continue;
        files_ = std::move(frame->descriptors);
        return reply;
    }
    if (channel_.closed()) fail_as_restarted();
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
    if (::poll(&entry, 1, 0) > 0) fail_as_restarted();
}

}  // namespace millrace::library

#include "client/link.hpp"

#include <poll.h>
#include <sys/socket.h>
#include "common/os/process_setup.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::client {
namespace {

using namespace protocol;

/// The channel's own message blames the cluster, in whose programs it usually runs.
std::optional<Frame> next_frame(Channel& channel) {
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

bool Hooks::await(int descriptor, Timeout timeout) const {
    if (wait) return wait(descriptor, timeout);
    pollfd entry{descriptor, POLLIN, 0};
    return ::poll(&entry, 1, timeout ? static_cast<int>(timeout->count()) : -1) != 0;
}

Link::Link(const Address& address, std::optional<AsGateway> greeting) : Link(address.try_connect(), greeting) {
    if (!channel_.socket()) throw ClusterAway(address.why_unreachable(), Fault::job);
}

Link::Link(Descriptor socket, std::optional<AsGateway> greeting) : channel_(std::move(socket)) {
    if (greeting && channel_.socket()) send(*greeting);
}

std::optional<Link> Link::try_open(const Address& address, std::optional<AsGateway> greeting) {
    Descriptor socket = address.try_connect();
    return socket ? std::optional(Link(std::move(socket), greeting)) : std::nullopt;
}

Link::~Link() {
    if (channel_.socket() && ::getpid() == creator_) ::shutdown(descriptor(), SHUT_RDWR);
}

void Link::send(const Request& request, std::vector<SharedDescriptor> files) {
    channel_.send(encode(request), std::move(files));
}

std::optional<Reply> Link::try_receive(const Hooks& hooks) {
    while (auto frame = next_frame(channel_)) {
        auto reply = decode<Reply>(frame->bytes);
        if (const auto* printed = std::get_if<JobLog>(&reply)) {
            log_ += printed->text;
        } else if (auto* progress = std::get_if<Progress>(&reply)) {
            progress_ = std::move(*progress);
        } else {
            if (const std::string log = std::exchange(log_, {}); hooks.on_log && !log.empty()) hooks.on_log(log);
            const auto* failure = std::get_if<Failure>(&reply);
            // `cannot_start` is not an answer to the request, whose job may still be proved.
            if (failure != nullptr && failure->reason == Reason::cannot_start) throw ClusterAway(failure->message);
            if (failure != nullptr) failure->raise();
            files_ = std::move(frame->descriptors);
            return reply;
        }
    }
    if (channel_.closed()) throw LinkClosed();
    return std::nullopt;
}

Reply Link::exchange(const Request& request, std::vector<SharedDescriptor> files, const Hooks& hooks,
                     std::string stage) {
    constexpr std::chrono::milliseconds progress_interval{250};
    send(request, std::move(files));
    progress_.reset();
    for (bool has_asked = false;;) {
        if (auto reply = try_receive(hooks)) return std::move(*reply);
        if (const auto progress = std::exchange(progress_, std::nullopt)) {
            stage = progress->stage;
            if (std::exchange(has_asked, false)) hooks.on_progress(*progress);
        }
        if (hooks.await(descriptor(), hooks.on_progress ? Timeout(progress_interval) : std::nullopt)) continue;
        if (const auto* awaited = std::get_if<AwaitJob>(&request)) {
            if (!std::exchange(has_asked, true)) send(AskProgress{awaited->job});
        } else {
            hooks.on_progress({.stage = stage});
        }
    }
}

void Link::check_alive() const {
    pollfd entry{descriptor(), POLLRDHUP, 0};
    if (::poll(&entry, 1, 0) > 0) throw LinkClosed();
}

}  // namespace millrace::client

#include "gateway/http/waiter.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "gateway/http/parsers/message.hpp"

namespace millrace::http {

Waiter::Waiter() : stop_(::eventfd(0, EFD_CLOEXEC)) {
    if (!stop_) fail_with_errno(Fault::system, "create", "an event");
}

void Waiter::stop() const { ::eventfd_write(stop_.get(), 1); }

bool Waiter::stopped() const {
    pollfd entry{stop_.get(), POLLIN, 0};
    return ::poll(&entry, 1, 0) > 0;
}

bool Waiter::wait(int descriptor, short events, Deadline deadline, int client) const {
    using std::chrono::milliseconds;
    for (;;) {
        const auto left = std::chrono::ceil<milliseconds>(deadline - std::chrono::steady_clock::now());
        const auto turn = std::clamp<milliseconds>(left, {}, std::chrono::hours(1));
        std::array<pollfd, 3> entries{{{descriptor, events, 0}, {stop_.get(), POLLIN, 0}, {client, POLLRDHUP, 0}}};
        if (::poll(entries.data(), entries.size(), static_cast<int>(turn.count())) < 0 && errno != EINTR)
            fail_with_errno(Fault::system, "wait for", "a socket");
        if (entries[1].revents != 0) reject(code::unavailable, "the gateway is stopping");
        if (entries[0].revents != 0) return true;
        if (entries[2].revents != 0) reject(code::unavailable, "the client closed its side of the connection");
        if (left.count() <= 0) return false;
    }
}

}  // namespace millrace::http

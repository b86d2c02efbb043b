#include "client/library/deadline.hpp"

#include <poll.h>
#include <climits>
#include <thread>
#include "client/retries.hpp"

namespace millrace::library {

Deadline::Deadline(std::int64_t timeout_ms, int cancel) : timeout_ms_(timeout_ms), cancel_(cancel) {}

int Deadline::left_ms() const {
    if (timeout_ms_ < 0) return -1;
    const auto spent = std::chrono::floor<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start_);
    return static_cast<int>(std::clamp<std::int64_t>(timeout_ms_ - spent.count(), 0, INT_MAX));
}

void Deadline::expire(std::string_view awaited) const {
    throw StatusError(MILLRACE_TIMEOUT, fmt::format("still waiting for {} after {} ms", awaited, timeout_ms_));
}

void Deadline::wait(std::initializer_list<int> descriptors, std::string_view awaited) const {
    std::vector<pollfd> entries{{cancel_, POLLIN, 0}};
    for (const int descriptor : descriptors) entries.push_back({descriptor, POLLIN, 0});
    for (;;) {
        const int left = left_ms();
        const int ready = ::poll(entries.data(), entries.size(), left);
        if (entries[0].revents != 0)
            throw StatusError(MILLRACE_CANCELLED, fmt::format("cancelled while waiting for {}", awaited));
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

client::Hooks Deadline::hooks(std::string_view awaited) const {
    return {.wait = [this, awaited](int descriptor, client::Timeout) {
        descriptor < 0 ? pause("the coordinator to return") : wait({descriptor}, awaited);
        return descriptor >= 0;
    }};
}

}  // namespace millrace::library

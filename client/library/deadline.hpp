#pragma once

#include <initializer_list>
#include "client/library/status.hpp"
#include "client/link.hpp"

namespace millrace::library {

using client::Link;

class Deadline {
public:
    /// A negative `timeout_ms` never expires. Once `cancel` is readable, any wait throws MILLRACE_CANCELLED.
    explicit Deadline(std::int64_t timeout_ms, int cancel = -1);

    /// Returns when one of the descriptors is readable. Throws MILLRACE_TIMEOUT, saying what was `awaited`.
    void wait(std::initializer_list<int> descriptors, std::string_view awaited) const;
    /// Sleeps between two attempts to connect. Throws as `wait` does.
    void pause(std::string_view awaited) const;

    /// Hooks that end every wait for an answer at the deadline. They borrow this object.
    [[nodiscard]] client::Hooks hooks(std::string_view awaited = "the coordinator's answer") const;

private:
    /// Negative if there is no limit.
    [[nodiscard]] int left_ms() const;
    [[noreturn]] void expire(std::string_view awaited) const;

    std::int64_t timeout_ms_;
    int cancel_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace millrace::library

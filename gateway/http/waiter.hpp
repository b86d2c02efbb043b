#pragma once

#include <chrono>

#include "common/os/descriptor.hpp"

namespace millrace::http {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline from_now(std::chrono::milliseconds time) { return std::chrono::steady_clock::now() + time; }

/// Every wait of the server's threads goes through this, so that they can all be ended at once.
class Waiter {
public:
    Waiter();

    /// Ends every wait, now and later.
    void stop() const;
    [[nodiscard]] bool stopped() const;

    /// Whether `descriptor` became ready for poll's `events` in time; a negative one never does. Rejects the request as
    /// unavailable if the server stops, or if the peer of the socket `client` hangs up.
    bool wait(int descriptor, short events, Deadline deadline, int client = -1) const;

private:
    Descriptor stop_;
};

}  // namespace millrace::http

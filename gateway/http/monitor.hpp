#pragma once

#include <functional>
#include <mutex>

#include "common/protocol/address.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/timeline/live.hpp"
#include "gateway/http/waiter.hpp"

namespace millrace::http {

inline bool takes_work(const protocol::WorkerStatus& worker) {
    return worker.state == "idle" || worker.state == "busy";
}

/// Follows the coordinator's timeline whether or not anyone looks, since the coordinator keeps only its latest lines.
class Monitor {
public:
    /// Both must outlive it.
    Monitor(const protocol::Address& address, const Waiter& waiter) : address_(address), waiter_(waiter) {}

    /// Returns when the waiter is stopped.
    void run();

    /// For any thread.
    void read(const std::function<void(const timeline::Live&)>& reader) const;

private:
    const protocol::Address& address_;
    const Waiter& waiter_;
    mutable std::mutex mutex_;
    timeline::Live live_;
};

}  // namespace millrace::http

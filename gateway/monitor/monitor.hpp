#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <thread>

#include "common/protocol/address.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/timeline/live.hpp"

namespace millrace::gateway {

/// Follows the coordinator's timeline whether or not anyone looks, since the coordinator keeps only its latest lines.
/// Its totals go on across a restart of the coordinator. Any thread may read it.
class Monitor {
public:
    explicit Monitor(protocol::Address address);

    void read(const std::function<void(const timeline::Live&)>& reader) const;
    /// Whether the coordinator answers, and by its latest status can prove.
    [[nodiscard]] bool is_healthy() const { return is_healthy_; }

private:
    void poll(const std::stop_token& stop);

    const protocol::Address address_;
    protocol::AskTimeline next_lines_;
    std::atomic<bool> is_healthy_ = false;
    mutable std::mutex mutex_;
    timeline::Live live_;
    std::jthread thread_;
};

}  // namespace millrace::gateway

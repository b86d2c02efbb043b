#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "common/os/descriptor.hpp"
#include "coordinator/store/call.hpp"
#include "coordinator/store/postgres/connection.hpp"

namespace millrace::store::postgres {

/// A thread that runs calls in order on one connection, and reconnects whenever the connection is lost.
class Session {
public:
    struct Settings {
        std::string url;
        std::chrono::seconds silence;
        /// How long a call is retried for, from its submission. Every call must therefore be safe to repeat.
        std::chrono::milliseconds patience;
        /// These run on the session's thread.
        std::function<void(Database&)> on_connected;
        std::function<void(const std::string&)> on_notification;
    };

    Session(Settings settings, Post post);
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;
    /// Calls that have not begun are dropped.
    ~Session();

    void submit(Call call);

private:
    using Clock = std::chrono::steady_clock;
    struct Pending {
        Call call;
        Clock::time_point deadline;
    };

    void work(const std::stop_token& stop);
    Call::Answer run(const Pending& pending, const std::stop_token& stop);
    /// False if the next try is not due by the deadline, or the session is stopping.
    bool await_next_try(Clock::time_point deadline, const std::stop_token& stop) const;
    void pass_on_notifications();
    void wake();

    Settings settings_;
    Post post_;
    std::optional<Connection> connection_;
    /// Why there is no connection, and when that was found.
    Failure absence_;
    Clock::time_point absent_at_;
    /// The delay from `absent_at_` to the next attempt to connect.
    std::chrono::milliseconds pause_{};
    Descriptor wake_;
    std::mutex mutex_;
    std::deque<Pending> queue_;
    std::jthread thread_;
};

}  // namespace millrace::store::postgres

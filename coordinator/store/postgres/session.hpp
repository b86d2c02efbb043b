#pragma once

#include <deque>
#include <mutex>
#include <thread>

#include "common/os/descriptor.hpp"
#include "coordinator/store/call.hpp"
#include "coordinator/store/postgres/connection.hpp"

namespace millrace::store::postgres {

/// A thread with one connection, which it makes again whenever it is lost. It works through calls in order.
class Session {
public:
    struct Settings {
        std::string url;
        std::chrono::seconds silence;
        /// How long after it was made a call is still tried again. So a call must be safe to repeat.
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
    /// How long after that the next connection is tried.
    std::chrono::milliseconds pause_{};
    Descriptor wake_;
    std::mutex mutex_;
    std::deque<Pending> queue_;
    std::jthread thread_;
};

}  // namespace millrace::store::postgres

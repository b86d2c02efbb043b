#pragma once

#include <chrono>
#include <optional>
#include <string>

/// What lets a client send a request again, when the coordinator went away before it answered.
namespace millrace::client {

inline constexpr std::chrono::seconds max_absence{30};
inline constexpr std::chrono::milliseconds reconnect_pause{25};

/// The request itself may be what kills the coordinator. Only waiting for a job is repeated without this bound.
inline constexpr unsigned max_sends = 8;

/// Measures how long the coordinator has been away. A connection that closes at once does not reset the clock.
class Patience {
public:
    using Clock = std::chrono::steady_clock;

    void note_connected(Clock::time_point now = Clock::now()) { connected_at_ = now; }
    /// Call it while there is no connection. After returning true, it starts counting again.
    bool has_run_out(Clock::time_point now = Clock::now());

private:
    std::optional<Clock::time_point> connected_at_, away_since_;
};

/// The caller's own key, or else a random one, which tells the coordinator not to hash the job's content.
std::string idempotency_key_or_random(const std::optional<std::string>& own);

/// Ends the message of a submission that never got its answer.
inline constexpr const char* submission_in_doubt =
    "The job may have been stored: look with `millrace jobs --all` once the cluster is back";

}  // namespace millrace::client

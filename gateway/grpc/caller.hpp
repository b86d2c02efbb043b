#pragma once

#include "client/client.hpp"

namespace millrace::rpc {

/// Connects one gRPC call to the coordinator, with the rights of the user who made the call.
struct Caller {
    using Clock = std::chrono::steady_clock;

    /// Thrown from a wait if the caller has hung up, or its deadline has passed.
    struct HungUp : std::exception {};
    /// Thrown from a wait that has reached the `deadline` given to `ask`.
    struct TimedOut : std::exception {};

    const protocol::Address& cluster;
    protocol::UserId user = 0;
    std::function<bool()> has_hung_up;

    [[nodiscard]] client::Client connect(std::optional<Clock::time_point> deadline = std::nullopt) const;

    /// Repeats `request` for as long as the coordinator or a farm's database is away, so it must be safe to repeat.
    template <class Request>
    auto ask(const Request& request, std::optional<Clock::time_point> deadline = std::nullopt) const {
        for (;; wait(-1, pause_while_away, deadline)) {
            try {
                client::Client coordinator = connect(deadline);
                return request(coordinator);
            } catch (const client::ClusterAway&) {
                continue;
            } catch (const protocol::Refusal& refusal) {
                if (refusal.reason() != protocol::Reason::store_away) throw;
            }
        }
    }

    [[nodiscard]] protocol::Status status() const;
    [[nodiscard]] protocol::JobSummary summary_of(const std::string& job,
                                                  std::optional<Clock::time_point> deadline = std::nullopt) const;
    /// The circuit that is named `id`, such as "porep-32g", or else one that was added for that id under another name.
    /// If the key comes from `filecoin_params`, this waits until it has loaded.
    [[nodiscard]] protocol::CircuitStatus circuit_for(const std::string& id) const;

private:
    static constexpr std::chrono::milliseconds pause_while_away{250};

    bool wait(int descriptor, client::Timeout timeout, std::optional<Clock::time_point> deadline) const;
};

/// Chooses as `Caller::circuit_for` does, but only among the circuits in `status`. Null if none matches.
const protocol::CircuitStatus* find_circuit(const protocol::Status& status, const std::string& id);

}  // namespace millrace::rpc

#pragma once

#include <memory>
#include "common/config/config.hpp"
#include "common/limits/limits.hpp"
#include "common/protocol/launch.hpp"
#include "coordinator/event_loop.hpp"
#include "coordinator/recent_marks.hpp"
#include "coordinator/requests/call.hpp"
#include "coordinator/scheduler/scheduler.hpp"
#include "coordinator/state_folder.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

/// What all parts of a coordinator share: its thread of control, its settings and its storage.
struct Host {
    Host(EventLoop& event_loop, const protocol::Launch& launch);

    [[nodiscard]] bool is_in_farm() const { return state && !config.store_url.empty(); }
    [[nodiscard]] std::string state_name() const { return stopping ? "stopping" : draining ? "draining" : "serving"; }
    [[nodiscard]] std::uint64_t result_lifetime_ms() const;

    /// Once the last copy of the token is gone, on whichever thread, `then` runs on the event loop.
    std::shared_ptr<void> token(EventLoop::Callback then);
    /// Runs a request's slow part off the event loop, and then the rest, which the slow part returns, on it.
    void prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part,
                 EventLoop::Lane lane = EventLoop::Lane::jobs);
    /// Logs the event, and keeps it for `status`. Every client may read it.
    void record(protocol::ClusterEvent::Kind kind, std::string text);

    /// Writes a `TIMELINE` line.
    void mark(std::string_view event, std::optional<protocol::JobId> job, const std::string& details);

    EventLoop& loop;
    protocol::Address address;
    Config config;
    Limits limits;
    scheduler::Settings settings;
    /// Null in a private cluster, whose store is in memory.
    std::unique_ptr<StateFolder> state;
    std::unique_ptr<store::Store> store;
    /// What the store held at start-up, until it has been restored.
    store::Snapshot snapshot;
    protocol::Epoch epoch;
    RecentMarks marks;
    /// The latest, oldest first.
    std::deque<protocol::ClusterEvent> events;
    /// The jobs that ended before the scheduler began to count.
    protocol::JobTotals ended_earlier;
    bool draining = false, stopping = false;
    /// Why the store refused a job's ending. Empty once it has accepted the ending.
    std::string store_error;
};

}  // namespace millrace::coordinator

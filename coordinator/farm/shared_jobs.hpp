#pragma once

#include "coordinator/job_answers.hpp"
#include "coordinator/job_finder.hpp"
#include "coordinator/store/shared_queue.hpp"

namespace millrace::coordinator {

/// Serves the requests that watch, list and cancel the jobs of the shared queue, whichever host took them.
class SharedJobs {
public:
    SharedJobs(store::SharedQueue& queue, std::function<std::uint64_t()> result_lifetime_ms)
        : queue_(queue), result_lifetime_ms_(std::move(result_lifetime_ms)) {}

    /// Runs `rest` once the farm's ids are known, which takes one answer from the database.
    void with_ids(const Responder& respond, const std::function<void(const JobIds&)>& rest);

    /// An `AwaitJob` outlasts any absence of the database.
    void serve(const protocol::AwaitJob& request, const Asker& asker);
    void serve(const protocol::AskProgress& request, const Asker& asker);
    void serve(const protocol::Cancel& request, const Asker& asker);
    void list(const protocol::ListJobs& request, const Asker& asker,
              const std::function<void(protocol::JobList)>& rest);

    /// About once a second.
    void tick();
    void on_ended(protocol::JobId job);

private:
    struct Awaited {
        std::vector<Asker> askers;
        /// Whether all of them are known to own it.
        bool is_checked = false;
    };

    void collect(protocol::JobId job);
    void expire();

    store::SharedQueue& queue_;
    JobFinder finder_{queue_};
    std::function<std::uint64_t()> result_lifetime_ms_;
    std::optional<JobIds> ids_;
    std::map<protocol::JobId, Awaited> awaited_;
    bool watching_ = false, expiring_ = false;
};

}  // namespace millrace::coordinator

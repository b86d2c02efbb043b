#pragma once

#include <map>
#include "coordinator/jobs/job_finder.hpp"
#include "coordinator/jobs/job_ids.hpp"
#include "coordinator/requests/call.hpp"

namespace millrace::coordinator {

/// Serves the requests that await, watch, list and cancel the jobs of one queue, local or shared.
class JobService {
public:
    JobService(store::JobQueue& queue, std::function<std::uint64_t()> result_lifetime_ms)
        : queue_(queue), result_lifetime_ms_(std::move(result_lifetime_ms)) {}

    [[nodiscard]] store::JobQueue& queue() { return queue_; }
    /// Runs `rest` once the queue's ids are known, which in a farm takes one answer from the database.
    void with_ids(const Responder& respond, const std::function<void(const JobIds&)>& rest);

    /// An `AwaitJob` keeps waiting through any database outage.
    void serve(const protocol::AwaitJob& request, const Call& call);
    void serve(const protocol::AskProgress& request, const Call& call);
    void serve(const protocol::Cancel& request, const Call& call);
    void list(const protocol::ListJobs& request, const Call& call, const std::function<void(protocol::JobList)>& rest);

    /// Call about once a second.
    void tick();
    /// Answers those who await the job. The first overload looks the ending up in the queue.
    void on_ended(protocol::JobId job);
    void on_ended(protocol::JobId job, protocol::UserId owner, const store::Ending& ending);

private:
    /// A job, and whether its result is wanted. A result may be large, so it is read only for those who want it.
    using Subject = std::pair<protocol::JobId, bool>;
    struct Waiters {
        std::vector<Call> calls;
        /// How many look-ups have been asked for since the last answer. One is under way unless this is 0.
        unsigned reasons = 0;
        bool has_failed_look_up = false;
    };

    void look_up(const Subject& subject);
    void on_looked_up(const Subject& subject,
                      const std::variant<protocol::Failure, std::optional<store::FoundJob>>& answer);
    void answer(const Subject& subject, std::optional<protocol::UserId> owner, const store::Ending* ending);
    void watch(std::vector<protocol::JobId> jobs);
    void expire();
    [[nodiscard]] protocol::Failure unknown(protocol::JobId job) const {
        return no_such_job(ids_->public_id(job), result_lifetime_ms_());
    }

    store::JobQueue& queue_;
    JobFinder finder_{queue_};
    std::function<std::uint64_t()> result_lifetime_ms_;
    std::optional<JobIds> ids_;
    std::map<Subject, Waiters> waiters_;
    unsigned watches_ = 0;
    bool expiring_ = false;
};

}  // namespace millrace::coordinator

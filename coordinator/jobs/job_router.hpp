#pragma once

#include "coordinator/jobs/job_service.hpp"

namespace millrace::coordinator {

/// Chooses the queue that a request is about. In a farm, the local one has only the jobs that cannot leave this host,
/// and those from before it joined.
class JobRouter {
public:
    /// `shared` is null for a host on its own.
    JobRouter(JobIds local_ids, JobService& local, JobService* shared)
        : local_ids_(local_ids), local_(local), shared_(shared) {}

    [[nodiscard]] JobService& for_new_job(JobOrigin origin) const {
        return shared_ != nullptr && origin == JobOrigin::submitted ? *shared_ : local_;
    }

    void serve(const protocol::AwaitJob& request, const Call& call) const { of(request.job).serve(request, call); }
    void serve(const protocol::AskProgress& request, const Call& call) const { of(request.job).serve(request, call); }
    void serve(const protocol::Cancel& request, const Call& call) const { of(request.job).serve(request, call); }

    /// A farm's jobs come first, and then the local ones.
    void serve(const protocol::ListJobs& request, const Call& call) const {
        const auto& named = request.only ? request.only : request.before;
        JobService& first = named ? of(*named) : for_new_job(JobOrigin::submitted);
        if (request.only || &first == &local_) return first.list(request, call, call.respond);
        first.list(request, call, [this, request, call](const protocol::JobList& shared) {
            const auto room =
                static_cast<std::uint32_t>(std::min(request.limit, protocol::max_listed_jobs) - shared.jobs.size());
            local_.list({.with_finished = request.with_finished, .limit = room}, call,
                        [shared, call](protocol::JobList all) {
                            all.jobs.insert(all.jobs.begin(), shared.jobs.begin(), shared.jobs.end());
                            call.respond(std::move(all));
                        });
        });
    }

private:
    [[nodiscard]] JobService& of(const std::string& job) const {
        return shared_ == nullptr || local_ids_.could_be_ours(job) ? local_ : *shared_;
    }

    JobIds local_ids_;
    JobService& local_;
    JobService* shared_;
};

}  // namespace millrace::coordinator

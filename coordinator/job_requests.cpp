// Requests that watch, list and cancel jobs.
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

/// In a farm, only producers' jobs and those from before it joined are this host's own.
bool Coordinator::is_shared(const std::string& public_id) const { return farm_ && !jobs_.could_be_ours(public_id); }

/// Gives the record of a job that has one, or else the stored ending.
void Coordinator::with_job(const std::string& public_id, const Call& call, bool anyones, const JobVisitor& visit) {
    const JobId id = jobs_.id_of(public_id);
    const auto check_user = [this, id, anyones, user = call.user](std::optional<UserId> owner) {
        if (!owner || (*owner != user && !anyones)) no_such_job(jobs_.public_id(id), result_lifetime_ms()).raise();
    };
    if (JobRecord* job = jobs_.find(id); job != nullptr && !job->is_claim) {
        check_user(job->user);
        return visit(job, job->ending_refused ? &*job->ending : nullptr);
    }
    finder_.find(id, then<std::optional<store::FoundJob>>(call.respond, [check_user, visit](const auto& found) {
                     check_user(found && found->ending ? std::optional(found->user) : std::nullopt);
                     visit(nullptr, &*found->ending);
                 }));
}

void Coordinator::serve(const AwaitJob& request, const Call& call) {
    if (is_shared(request.job)) return farm_->jobs().serve(request, call);
    with_job(request.job, call, false, [respond = call.respond](JobRecord* job, const store::Ending* ending) {
        if (ending != nullptr) return answer_with(*ending, respond);
        std::erase_if(job->waiters, [](const Responder& waiter) { return waiter.abandoned(); });
        job->waiters.push_back(respond);
    });
}

void Coordinator::serve(const AskProgress& request, const Call& call) {
    if (is_shared(request.job)) return farm_->jobs().serve(request, call);
    // At once, so that it never overtakes or follows the answer to an open `AwaitJob` as a failure.
    const JobRecord* job = jobs_.find_unfinished(jobs_.id_of(request.job));
    if (job == nullptr || job->user != call.user) return call.respond(Progress{.stage = "finished"});
    Progress progress = scheduler_.progress(job->id);
    if (const std::string& stage = circuits_.at(job->circuit).stage; !stage.empty()) progress.stage = stage;
    call.respond(std::move(progress));
}

void Coordinator::serve(const Cancel& request, const Call& call) {
    if (is_shared(request.job)) return farm_->jobs().serve(request, call);
    with_job(request.job, call, call.is_admin,
             [this, respond = call.respond](const JobRecord* job, const store::Ending*) {
                 if (job != nullptr) {
                     feed(JobCancelled{job->id, cancellation(jobs_.public_id(job->id))});
                 }
                 store_->flush(then<store::Nothing>(respond, [respond](store::Nothing) { respond(Done{}); }));
             });
}

/// A farm's jobs come first, and then those of this host's own store.
void Coordinator::serve(const ListJobs& request, const Call& call) {
    const auto& named = request.only ? request.only : request.before;
    if (named ? !is_shared(*named) : !farm_) return list_own_jobs(request, call, {});
    farm_->jobs().list(request, call, [this, request, asker = Asker(call)](JobList list) {
        if (request.only) return asker.respond(std::move(list));
        const auto room = static_cast<std::uint32_t>(std::min(request.limit, max_listed_jobs) - list.jobs.size());
        list_own_jobs({.with_finished = request.with_finished, .limit = room}, asker, std::move(list));
    });
}

void Coordinator::list_own_jobs(const ListJobs& request, const Asker& asker, JobList list) {
    const store::JobQuery query = query_of(request, asker, jobs_);
    auto answer = [this, query, asker, list = std::move(list)](std::vector<store::ListedJob> listed) mutable {
        if (query.only && listed.empty()) no_such_job(jobs_.public_id(*query.only), result_lifetime_ms()).raise();
        for (store::ListedJob& job : listed) {
            add_progress(job);
            list.jobs.push_back(summary_for(asker, std::move(job), jobs_));
        }
        asker.respond(std::move(list));
    };
    store_->list_jobs(query, then<std::vector<store::ListedJob>>(asker.respond, std::move(answer)));
}

/// Adds what the store does not know.
void Coordinator::add_progress(store::ListedJob& listed) {
    JobSummary& summary = listed.summary;
    const JobRecord* job = jobs_.find(listed.id);
    listed.is_running = true;
    if (job != nullptr && job->ending_refused) {
        summary.ended_ms = job->ending->ended_ms;
        if (job->failure() != nullptr) summary.failure = *job->failure();
    } else if (job != nullptr && !job->ending) {
        summary.proved = scheduler_.progress(job->id).proved;
        listed.is_running = summary.proved > 0 || scheduler_.is_in_hand(job->id);
    }
}

}  // namespace millrace::coordinator

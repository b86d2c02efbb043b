// Requests that watch, list and cancel jobs.
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

/// Gives the record of a job that has one, or else the stored ending. Another user's job is like one that has expired.
void Coordinator::with_job(const std::string& public_id, const Call& call, bool anyones, const JobVisitor& visit) {
    const JobId id = jobs_.id_of(public_id);
    const auto check_user = [this, id, anyones, user = call.user](std::optional<UserId> owner) {
        if (!owner || (*owner != user && !anyones)) refuse_as_unknown(id);
    };
    if (JobRecord* job = jobs_.find(id)) {
        check_user(job->user);
        return visit(job, job->ending_refused ? &*job->ending : nullptr);
    }
    store_->find_job(id, then<std::optional<store::FoundJob>>(call.respond, [check_user, visit](const auto& found) {
                         check_user(found && found->ending ? std::optional(found->user) : std::nullopt);
                         visit(nullptr, &*found->ending);
                     }));
}

void Coordinator::refuse_as_unknown(JobId id) const {
    refuse(Fault::job, Reason::no_such_job, "you have no job {}. A result is kept for {:.4g} hours after its job ends",
           jobs_.public_id(id), result_lifetime_ms() / 3.6e6);
}

void Coordinator::serve(const AwaitJob& request, const Call& call) {
    with_job(request.job, call, false, [respond = call.respond](JobRecord* job, const store::Ending* ending) {
        if (ending != nullptr) return answer_with(*ending, respond);
        std::erase_if(job->waiters, [](const Responder& waiter) { return waiter.abandoned(); });
        job->waiters.push_back(respond);
    });
}

void Coordinator::serve(const AskProgress& request, const Call& call) {
    // At once, so that it never overtakes or follows the answer to an open `AwaitJob` as a failure.
    const JobRecord* job = jobs_.find_unfinished(jobs_.id_of(request.job));
    if (job == nullptr || job->user != call.user) return call.respond(Progress{.stage = "finished"});
    Progress progress = scheduler_.progress(job->id);
    if (const std::string& stage = circuits_.at(job->circuit).stage; !stage.empty()) progress.stage = stage;
    call.respond(std::move(progress));
}

void Coordinator::serve(const Cancel& request, const Call& call) {
    with_job(
        request.job, call, call.is_admin, [this, respond = call.respond](const JobRecord* job, const store::Ending*) {
            if (job != nullptr) {
                feed(JobCancelled{
                    job->id,
                    {Fault::job, fmt::format("job {} was cancelled", jobs_.public_id(job->id)), Reason::cancelled}});
            }
            store_->flush(then<store::Nothing>(respond, [respond](store::Nothing) { respond(Done{}); }));
        });
}

void Coordinator::serve(const ListJobs& request, const Call& call) {
    store::JobQuery query{.with_finished = request.with_finished || request.only,
                          .limit = std::min(request.limit, max_listed_jobs)};
    if (!call.is_admin) query.user = call.user;
    if (request.only) query.only = jobs_.id_of(*request.only);
    if (request.before) query.before = jobs_.id_of(*request.before);
    store_->list_jobs(query, then<std::vector<store::ListedJob>>(
                                 call.respond, [this, query, respond = call.respond, user = call.user](auto listed) {
                                     if (query.only && listed.empty()) refuse_as_unknown(*query.only);
                                     JobList list;
                                     for (store::ListedJob& job : listed) {
                                         JobSummary& summary = list.jobs.emplace_back(std::move(job.summary));
                                         complete_summary(job.id, summary);
                                         if (summary.failure && summary.user != user) summary.failure->message.clear();
                                     }
                                     respond(std::move(list));
                                 }));
}

/// Adds what the store does not know.
void Coordinator::complete_summary(JobId id, JobSummary& summary) {
    summary.job = jobs_.public_id(id);
    const JobRecord* job = jobs_.find(id);
    if (job != nullptr && job->ending_refused) {
        summary.ended_ms = job->ending->ended_ms;
        if (job->failure() != nullptr) summary.failure = *job->failure();
    }
    if (summary.failure) {
        summary.state = summary.failure->reason == Reason::cancelled ? "cancelled" : "failed";
    } else if (summary.ended_ms) {
        summary.state = "proved";
        summary.proved = summary.partitions;
    } else if (job == nullptr || job->ending) {
        summary.state = "running";
    } else {
        const Progress progress = scheduler_.progress(id);
        summary.proved = progress.proved;
        summary.state = progress.proved > 0 || scheduler_.is_in_hand(id) ? "running" : "queued";
    }
}

}  // namespace millrace::coordinator

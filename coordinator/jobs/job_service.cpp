#include "coordinator/jobs/job_service.hpp"
#include "common/protocol/owner.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

using Listing = std::vector<store::ListedJob>;

void answer_with(const store::Ending& ending, const Responder& respond) {
    if (!ending.log.empty()) respond(JobLog{ending.log});
    std::visit([&](const auto& outcome) { respond(outcome); }, ending.outcome);
}

store::JobQuery query_of(const ListJobs& request, const Call& call, const JobIds& ids) {
    store::JobQuery query{.with_finished = request.with_finished || request.only,
                          .limit = std::min(request.limit, max_listed_jobs)};
    if (!call.sees_all_jobs) query.user = call.user;
    if (request.only) query.only = ids.id_of(*request.only);
    if (request.before) query.before = ids.id_of(*request.before);
    return query;
}

JobSummary summary_for(const Call& call, store::ListedJob job, const JobIds& ids) {
    JobSummary summary = std::move(job.summary);
    summary.job = ids.public_id(job.id);
    if (summary.failure) {
        summary.state = summary.failure->reason == Reason::cancelled ? "cancelled" : "failed";
        if (summary.user != call.user) summary.failure->message = public_cause(*summary.failure);
    } else if (summary.ended_ms) {
        summary.state = "proved";
        summary.proved = summary.partitions;
    } else {
        summary.state = job.is_running ? "running" : "queued";
    }
    return summary;
}

}  // namespace

void JobService::with_ids(const Responder& respond, const std::function<void(const JobIds&)>& rest) {
    if (ids_) return rest(*ids_);
    queue_.identify(
        then<std::uint64_t>(respond, [this, rest](std::uint64_t identity) { rest(ids_.emplace(identity)); }));
}

void JobService::serve(const AwaitJob& request, const Call& call) {
    if (!ids_) {
        return queue_.identify([this, request, call](const auto& answer) {
            const auto* failure = std::get_if<Failure>(&answer);
            if (failure != nullptr && failure->reason != Reason::store_away) return call.respond(*failure);
            if (failure == nullptr) ids_.emplace(std::get<std::uint64_t>(answer));
            if (!call.respond.abandoned()) answering_errors(call.respond, [&] { serve(request, call); });
        });
    }
    const Subject subject{ids_->id_of(request.job), request.wants_result};
    waiters_[subject].calls.push_back({call.respond, call.user});
    look_up(subject);
    watch({subject.first});
}

void JobService::look_up(const Subject& subject) {
    const auto waiters = waiters_.find(subject);
    if (waiters == waiters_.end() || waiters->second.reasons++ > 0) return;
    if (subject.second)
        return finder_.find(subject.first, [this, subject](const auto& answer) { on_looked_up(subject, answer); });
    queue_.list_jobs({.only = subject.first, .with_finished = true, .limit = 1}, [this, subject](const auto& answer) {
        const auto* listed = std::get_if<Listing>(&answer);
        if (listed == nullptr) return on_looked_up(subject, std::get<Failure>(answer));
        if (listed->empty()) return on_looked_up(subject, std::nullopt);
        const JobSummary& job = listed->front().summary;
        on_looked_up(subject, store::FoundJob{job.user, job.ended_ms ? std::optional(store::Ending()) : std::nullopt});
    });
}

void JobService::on_looked_up(const Subject& subject,
                              const std::variant<Failure, std::optional<store::FoundJob>>& answer) {
    const auto waiters = waiters_.find(subject);
    if (waiters == waiters_.end()) return;
    const bool is_stale = std::exchange(waiters->second.reasons, 0) > 1;
    const auto* failure = std::get_if<Failure>(&answer);
    waiters->second.has_failed_look_up = failure != nullptr;
    if (failure == nullptr) {
        const auto& found = std::get<std::optional<store::FoundJob>>(answer);
        this->answer(subject, found ? std::optional(found->user) : std::nullopt,
                     found && found->ending ? &*found->ending : nullptr);
        if (is_stale) look_up(subject);
    } else if (failure->reason != Reason::store_away) {
        for (const Call& call : waiters->second.calls) call.respond(*failure);
        waiters_.erase(waiters);
    }
}

/// Answers the job's owner, who keeps waiting if there is no ending yet. Refuses every other user.
void JobService::answer(const Subject& subject, std::optional<UserId> owner, const store::Ending* ending) {
    const auto waiters = waiters_.find(subject);
    if (waiters == waiters_.end()) return;
    std::erase_if(waiters->second.calls, [&](const Call& call) {
        if (call.user != owner) {
            call.respond(unknown(subject.first));
        } else if (ending != nullptr) {
            subject.second ? answer_with(*ending, call.respond) : call.respond(Done{});
        }
        return call.user != owner || ending != nullptr;
    });
    if (waiters->second.calls.empty()) waiters_.erase(waiters);
}

void JobService::on_ended(JobId job) {
    for (const bool wants_result : {true, false}) look_up({job, wants_result});
}

void JobService::on_ended(JobId job, UserId owner, const store::Ending& ending) {
    for (const bool wants_result : {true, false}) answer({job, wants_result}, owner, &ending);
}

void JobService::watch(std::vector<JobId> jobs) {
    ++watches_;
    queue_.watch(std::move(jobs), [this](const auto& answer) {
        --watches_;
        if (const auto* over = std::get_if<std::vector<JobId>>(&answer)) {
            for (const JobId job : *over) on_ended(job);
        }
    });
}

void JobService::serve(const AskProgress& request, const Call& call) {
    // The answer is never a failure, which would pass for the answer to an open `AwaitJob`.
    const Progress away{.stage = "waiting for the store"};
    if (!ids_) return call.respond(away);
    queue_.list_jobs({.user = call.user, .only = ids_->id_of(request.job), .limit = 1}, [away, respond = call.respond](
                                                                                            const auto& answer) {
        const auto* listed = std::get_if<Listing>(&answer);
        if (listed == nullptr || listed->empty())
            return respond(listed == nullptr ? away : Progress{.stage = "finished"});
        const store::ListedJob& job = listed->front();
        const char* const stage = job.is_running ? "proving" : "waiting";
        respond(Progress{job.stage.empty() ? stage : job.stage, job.summary.proved, job.summary.partitions});
    });
}

void JobService::serve(const Cancel& request, const Call& call) {
    list({.only = request.job}, call, [this, respond = call.respond](const JobList& found) {
        const std::string& job = found.jobs.front().job;
        const Failure cancelled{Fault::job, fmt::format("job {} was cancelled", job), Reason::cancelled};
        queue_.end_job(ids_->id_of(job), {.outcome = cancelled, .ended_ms = store::unix_now_ms()}, then_done(respond));
    });
}

void JobService::list(const ListJobs& request, const Call& call, const std::function<void(JobList)>& rest) {
    with_ids(call.respond, [this, request, call, rest](const JobIds& ids) {
        const store::JobQuery query = query_of(request, call, ids);
        queue_.list_jobs(query, then<Listing>(call.respond, [this, query, call, rest](Listing listed) {
                             if (query.only && listed.empty()) unknown(*query.only).raise();
                             JobList list;
                             for (store::ListedJob& job : listed)
                                 list.jobs.push_back(summary_for(call, std::move(job), *ids_));
                             rest(std::move(list));
                         }));
    });
}

/// A farm's notifications can be lost, so every awaited job is also polled.
void JobService::tick() {
    if (!std::exchange(expiring_, true)) expire();
    std::vector<JobId> jobs, unchecked;
    for (auto& [subject, waiters] : waiters_) {
        std::erase_if(waiters.calls, [](const Call& call) { return call.respond.abandoned(); });
        if (!waiters.calls.empty()) jobs.push_back(subject.first);
        if (waiters.has_failed_look_up) unchecked.push_back(subject.first);
    }
    std::erase_if(waiters_, [](const auto& entry) { return entry.second.calls.empty(); });
    for (const JobId job : unchecked) on_ended(job);
    if (!jobs.empty() && watches_ == 0) watch(std::move(jobs));
}

void JobService::expire() {
    queue_.expire(result_lifetime_ms_(), [this](const auto& answer) {
        const auto* count = std::get_if<std::uint64_t>(&answer);
        expiring_ = count != nullptr && *count > 0;
        if (expiring_) expire();
    });
}

}  // namespace millrace::coordinator

#include "coordinator/farm/shared_jobs.hpp"

namespace millrace::coordinator {

using namespace protocol;

void SharedJobs::with_ids(const Responder& respond, const std::function<void(const JobIds&)>& rest) {
    if (ids_) return rest(*ids_);
    queue_.identify(
        then<std::uint64_t>(respond, [this, rest](std::uint64_t identity) { rest(ids_.emplace(identity)); }));
}

void SharedJobs::serve(const AwaitJob& request, const Asker& asker) {
    if (!ids_) {
        return queue_.identify([this, request, asker](const auto& answer) {
            const auto* failure = std::get_if<Failure>(&answer);
            if (failure != nullptr && failure->reason != Reason::store_away) return asker.respond(*failure);
            if (failure == nullptr) ids_.emplace(std::get<std::uint64_t>(answer));
            if (!asker.respond.abandoned()) answering_errors(asker.respond, [&] { serve(request, asker); });
        });
    }
    const JobId job = ids_->id_of(request.job);
    awaited_[job].askers.push_back(asker);
    awaited_[job].is_checked = false;
    queue_.watch({job}, [](const auto&) {});
    collect(job);
}

void SharedJobs::on_ended(JobId job) {
    if (awaited_.contains(job)) collect(job);
}

void SharedJobs::collect(JobId job) {
    finder_.find(job, [this, job](const auto& answer) {
        const auto* failure = std::get_if<Failure>(&answer);
        if (failure != nullptr && failure->reason == Reason::store_away) return;
        auto entry = awaited_.extract(job);
        if (!entry) return;
        for (const Asker& asker : entry.mapped().askers) {
            const auto* found = std::get_if<std::optional<store::FoundJob>>(&answer);
            if (found == nullptr) {
                asker.respond(*failure);
            } else if (!*found || (*found)->user != asker.user) {
                asker.respond(no_such_job(ids_->public_id(job), result_lifetime_ms_()));
            } else if ((*found)->ending) {
                answer_with(*(*found)->ending, asker.respond);
            } else {
                awaited_[job].askers.push_back(asker);
                awaited_[job].is_checked = true;
            }
        }
    });
}

void SharedJobs::serve(const AskProgress& request, const Asker& asker) {
    // Never a failure, which would pass for the answer to an open `AwaitJob`.
    const Progress away{.stage = "waiting for the store"};
    if (!ids_) return asker.respond(away);
    queue_.list_jobs(
        {.user = asker.user, .only = ids_->id_of(request.job), .limit = 1},
        [away, respond = asker.respond](const auto& answer) {
            const auto* listed = std::get_if<std::vector<store::ListedJob>>(&answer);
            if (listed == nullptr || listed->empty())
                return respond(listed == nullptr ? away : Progress{.stage = "finished"});
            const store::ListedJob& job = listed->front();
            respond(Progress{job.is_running ? "proving" : "waiting", job.summary.proved, job.summary.partitions});
        });
}

void SharedJobs::serve(const Cancel& request, const Asker& asker) {
    with_ids(asker.respond, [this, request, asker](const JobIds& ids) {
        const JobId job = ids.id_of(request.job);
        const auto cancel = [this, job, asker, public_id = ids.public_id(job)](const auto& found) {
            if (!found || (found->user != asker.user && !asker.is_admin))
                no_such_job(public_id, result_lifetime_ms_()).raise();
            queue_.end_job(job, {.outcome = cancellation(public_id), .ended_ms = store::unix_now_ms()},
                           then<store::Nothing>(asker.respond, [asker](store::Nothing) { asker.respond(Done{}); }));
        };
        finder_.find(job, then<std::optional<store::FoundJob>>(asker.respond, cancel));
    });
}

void SharedJobs::list(const ListJobs& request, const Asker& asker, const std::function<void(JobList)>& rest) {
    with_ids(asker.respond, [this, request, asker, rest](const JobIds& ids) {
        const store::JobQuery query = query_of(request, asker, ids);
        queue_.list_jobs(query,
                         then<std::vector<store::ListedJob>>(asker.respond, [this, query, asker, rest](auto listed) {
                             if (query.only && listed.empty())
                                 no_such_job(ids_->public_id(*query.only), result_lifetime_ms_()).raise();
                             JobList list;
                             for (store::ListedJob& job : listed)
                                 list.jobs.push_back(summary_for(asker, std::move(job), *ids_));
                             rest(std::move(list));
                         }));
    });
}

/// Notifications can be lost, so every awaited job is also polled.
void SharedJobs::tick() {
    if (!std::exchange(expiring_, true)) expire();
    std::vector<JobId> jobs;
    for (auto entry = awaited_.begin(); entry != awaited_.end();) {
        std::erase_if(entry->second.askers, [](const Asker& asker) { return asker.respond.abandoned(); });
        if (!entry->second.askers.empty()) jobs.push_back(entry->first);
        entry = entry->second.askers.empty() ? awaited_.erase(entry) : std::next(entry);
    }
    if (jobs.empty() || std::exchange(watching_, true)) return;
    queue_.watch(std::move(jobs), [this](const auto& answer) {
        watching_ = false;
        const auto* over = std::get_if<std::vector<JobId>>(&answer);
        if (over == nullptr) return;
        for (const JobId job : *over) {
            if (awaited_.contains(job)) awaited_[job].is_checked = false;
        }
        for (const auto& [job, awaited] : awaited_) {
            if (!awaited.is_checked) collect(job);
        }
    });
}

void SharedJobs::expire() {
    queue_.expire(result_lifetime_ms_(), [this](const auto& answer) {
        const auto* count = std::get_if<std::uint64_t>(&answer);
        expiring_ = count != nullptr && *count > 0;
        if (expiring_) expire();
    });
}

}  // namespace millrace::coordinator

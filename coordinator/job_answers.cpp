#include "coordinator/job_answers.hpp"

#include <charconv>

#include "common/base/printable.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

/// The number in a public id, whatever its cluster.
std::optional<std::int64_t> number_in(const std::string& public_id) {
    if (public_id.find_first_not_of("0123456789abcdef") != epoch_digits || public_id[epoch_digits] != '-') return {};
    std::int64_t id = 0;
    const char* const end = public_id.data() + public_id.size();
    const auto parsed = std::from_chars(public_id.data() + epoch_digits + 1, end, id);
    return parsed.ec == std::errc{} && parsed.ptr == end && id > 0 ? std::optional(id) : std::nullopt;
}

}  // namespace

bool JobIds::could_be_ours(const std::string& public_id) const {
    return public_id.compare(0, epoch_digits, this->public_id(1), 0, epoch_digits) == 0;
}

JobId JobIds::id_of(const std::string& public_id) const {
    const auto id = number_in(public_id);
    if (!id) {
        refuse(Fault::input, Reason::no_such_job,
               "there is no job '{}'. A job's id is what `millrace submit` printed, such as {}", printable(public_id),
               this->public_id(1));
    }
    if (!could_be_ours(public_id)) {
        refuse(Fault::job, Reason::no_such_job, "there is no job {}: it is from another cluster. Check MILLRACE_DIR",
               public_id);
    }
    return *id;
}

void answering_errors(const Responder& respond, const std::function<void()>& step) {
    try {
        step();
    } catch (const std::exception&) {
        respond(Failure::current("serving a request"));
    }
}

void answer_with(const store::Ending& ending, const Responder& respond) {
    if (!ending.log.empty()) respond(JobLog{ending.log});
    std::visit([&](const auto& outcome) { respond(outcome); }, ending.outcome);
}

Failure no_such_job(const std::string& public_id, std::uint64_t result_lifetime_ms) {
    return {Fault::job,
            fmt::format("you have no job {}. A result is kept for {:.4g} hours after its job ends", public_id,
                        result_lifetime_ms / 3.6e6),
            Reason::no_such_job};
}

Failure cancellation(const std::string& public_id) {
    return {Fault::job, fmt::format("job {} was cancelled", public_id), Reason::cancelled};
}

store::JobQuery query_of(const ListJobs& request, const Asker& asker, const JobIds& ids) {
    store::JobQuery query{.with_finished = request.with_finished || request.only,
                          .limit = std::min(request.limit, max_listed_jobs)};
    if (!asker.is_admin) query.user = asker.user;
    if (request.only) query.only = ids.id_of(*request.only);
    if (request.before) query.before = ids.id_of(*request.before);
    return query;
}

JobSummary summary_for(const Asker& asker, store::ListedJob job, const JobIds& ids) {
    JobSummary summary = std::move(job.summary);
    summary.job = ids.public_id(job.id);
    if (summary.failure) {
        summary.state = summary.failure->reason == Reason::cancelled ? "cancelled" : "failed";
        if (summary.user != asker.user) summary.failure->message.clear();
    } else if (summary.ended_ms) {
        summary.state = "proved";
        summary.proved = summary.partitions;
    } else {
        summary.state = job.is_running ? "running" : "queued";
    }
    return summary;
}

}  // namespace millrace::coordinator

#include "coordinator/job_table.hpp"

#include <charconv>

#include "common/base/printable.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

std::uint64_t size_of(const scheduler::JobOutcome& outcome) {
    const auto* result = std::get_if<JobResult>(&outcome);
    if (result == nullptr) return std::get<Failure>(outcome).message.size();
    std::uint64_t bytes = 0;
    for (const PartitionProof& proof : result->proofs)
        bytes += proof.bytes.size() + proof.publics.size() * sizeof(Scalar);
    for (const PartitionTimings& partition : result->partitions) bytes += partition.timings.size() * sizeof(Timing);
    return bytes;
}

/// The number in a public id, whatever its epoch.
std::optional<JobId> number_in(const std::string& public_id) {
    if (public_id.find_first_not_of("0123456789abcdef") != epoch_digits || public_id[epoch_digits] != '-') return {};
    JobId id = 0;
    const char* const end = public_id.data() + public_id.size();
    const auto parsed = std::from_chars(public_id.data() + epoch_digits + 1, end, id);
    return parsed.ec == std::errc{} && parsed.ptr == end ? std::optional(id) : std::nullopt;
}

}  // namespace

void JobRecord::answer(const Responder& respond) const {
    JobLog log;
    for (const auto& [partition, text] : logs) log.text += text;
    if (!log.text.empty()) respond(std::move(log));
    respond(*outcome);
}

JobRecord* JobTable::find_unfinished(JobId id) {
    const auto found = records_.find(id);
    return found == records_.end() || found->second.outcome ? nullptr : &found->second;
}

JobId JobTable::add(JobRecord record) {
    const JobId id = record.id = next_id_++;
    if (record.idempotency_key) ids_by_key_[{record.user, *record.idempotency_key}] = id;
    open_witnesses_ += record.witnesses.size();
    records_.emplace(id, std::move(record));
    return id;
}

void JobTable::end(JobId id, const scheduler::JobOutcome& outcome) {
    JobRecord& job = records_.at(id);
    job.outcome = std::visit([](const auto& alternative) { return Reply{alternative}; }, outcome);
    for (const Responder& respond : std::exchange(job.waiters, {})) job.answer(respond);
    open_witnesses_ -= std::exchange(job.witnesses, {}).size();

    finished_.push_back({id, size_of(outcome)});
    for (const auto& [partition, text] : job.logs) finished_.back().bytes += text.size();
    finished_bytes_ += finished_.back().bytes;
    while (finished_.size() > 1 && (finished_.size() > retention_.jobs || finished_bytes_ > retention_.bytes)) {
        const JobRecord oldest = std::move(records_.extract(finished_.front().id).mapped());
        if (oldest.idempotency_key) ids_by_key_.erase({oldest.user, *oldest.idempotency_key});
        finished_bytes_ -= finished_.front().bytes;
        finished_.pop_front();
    }
}

std::string JobTable::public_id(JobId id) const { return public_job_id(epoch_, id); }

JobRecord& JobTable::at(const std::string& public_id, scheduler::UserId user) {
    const auto id = number_in(public_id);
    if (!id) {
        fail(Fault::input, "there is no job '{}'. A job's id is what `millrace submit` printed, such as {}",
             printable(public_id), this->public_id(1));
    }
    if (public_id.compare(0, epoch_digits, this->public_id(*id), 0, epoch_digits) != 0) {
        fail(Fault::job,
             "there is no job {}: it is from another cluster, or from before this coordinator started. Jobs are kept "
             "in memory only, so submit it again",
             public_id);
    }
    const auto found = records_.find(*id);
    if (found == records_.end() || found->second.user != user) {
        fail(Fault::job, "you have no job {}. Only the results of the last {} jobs are kept, up to {} in all",
             public_id, retention_.jobs, format_bytes(retention_.bytes));
    }
    return found->second;
}

const JobRecord* JobTable::find_by_key(scheduler::UserId user, const std::string& idempotency_key) const {
    const auto found = ids_by_key_.find({user, idempotency_key});
    return found == ids_by_key_.end() ? nullptr : &records_.at(found->second);
}

}  // namespace millrace::coordinator

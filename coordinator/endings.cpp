// How a job ends: its ending is durable before anyone hears of it, and its inputs go only then.
#include "common/base/log.hpp"
#include "common/protocol/owner.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void Coordinator::execute(const PartitionProved& command) {
    if (!state_) return;
    // If this fails, the job's ending brings the partition again, and a restart before then proves it again.
    store_->put_partition(command.job, command.partition, command.result, [](const auto&) {});
}

void Coordinator::execute(const JobEnded& command) {
    JobRecord& job = jobs_.at(command.job);
    CircuitRecord& circuit = circuits_.at(job.circuit);
    job.ending = {.outcome = command.outcome, .ended_ms = unix_now_ms()};
    for (const auto& [partition, text] : std::exchange(job.logs, {})) job.ending->log += text;
    job.open_inputs.clear();

    const Failure* failure = job.failure();
    if (failure != nullptr) {
        // What is wrong with an input.json may quote it.
        const bool may_quote = circuit.files.source && failure->reason == Reason::other &&
                               (failure->fault == Fault::input || failure->fault == Fault::job);
        log_info("job {} failed: {}", jobs_.public_id(job.id), may_quote ? "its result says why" : failure->message);
        producers_.refuse_leases(job.id, *failure);
        if (circuit.densities && circuit.densities_state == CircuitRecord::Densities::untried) {
            circuit.densities_state = CircuitRecord::Densities::doubted;
        }
    } else {
        std::get<JobResult>(job.ending->outcome).key_format = circuit.files.header.format;
        circuit.densities_state = CircuitRecord::Densities::confirmed;
        log_info("job {} is proved", jobs_.public_id(job.id));
    }
    if (command.late_ms > 0) {
        log_warning("job {} ended {:.1f} s after its deadline", jobs_.public_id(job.id), command.late_ms / 1000);
    }
    mark("JOB_END", job.id, failure != nullptr ? "outcome=failed" : "outcome=proved");
    store_ending(job.id);
}

/// An ending that the store refuses is given out all the same, and offered to it again until it takes it.
void Coordinator::store_ending(JobId id) {
    if (jobs_.at(id).is_claim) return hand_over_ending(id);
    store_->end_job(id, *jobs_.at(id).ending, [this, id](const auto& answer) {
        JobRecord& job = jobs_.at(id);
        for (const Responder& respond : std::exchange(job.waiters, {})) answer_with(*job.ending, respond);
        if (const auto* failure = std::get_if<Failure>(&answer)) {
            if (store_error_.empty()) log_warning("results are in memory only for now: {}", failure->message);
            store_error_ = failure->message;
            refused_endings_ += std::exchange(job.ending_refused, true) ? 0 : 1;
            endings_to_retry_.push_back(id);
            return;
        }
        if (job.ending_refused && --refused_endings_ == 0) {
            log_info("every result is on disk again");
            store_error_.clear();
        }
        erase_inputs(job.shelf_name);
        jobs_.erase(id);
    });
}

void Coordinator::hand_over_ending(JobId id) {
    const JobRecord& job = jobs_.at(id);
    store::Ending ending = *job.ending;
    // With a file that has been written to, any verdict on the job may be wrong.
    if (job.failure() != nullptr && circuits_.at(job.circuit).obstacle()) ending.outcome = on_this_host(*job.failure());
    farm_->claimant().finish(id, std::move(ending));
    loop_.post([this, id] { jobs_.erase(id); });
}

void Coordinator::erase_inputs(const std::string& shelf_name) {
    if (shelf_name.empty()) return;
    ++erasures_;
    loop_.in_background([this, shelf_name] {
        state_->inputs.erase(shelf_name);
        return [this] { --erasures_; };
    });
}

}  // namespace millrace::coordinator

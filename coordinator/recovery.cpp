// A coordinator's start: every stored circuit and unfinished job goes to the scheduler again.
#include "common/base/log.hpp"
#include "common/protocol/owner.hpp"
#include "coordinator/coordinator.hpp"
#include "coordinator/store/linked_files.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

/// Its inputs are compared with their checksums only when their turn comes.
bool is_intact(const store::StoredJob& job, const std::vector<Blinding>& blindings) {
    const std::size_t partitions = job.input_names.size();
    if (!blindings.empty() && blindings.size() != partitions) return false;
    return job.input_checksums.empty() || (job.input_checksums.size() == partitions + 1 &&
                                           job.input_checksums.back() == store::InputShelf::checksum(blindings));
}

}  // namespace

void Coordinator::recover(store::Snapshot snapshot) {
    const auto hold = hold_kept_files();
    std::map<CircuitId, Failure> lost;
    for (store::StoredCircuit& stored : snapshot.circuits) {
        circuits_.reserve_id(stored.id);
        try {
            if (store::replace_links(stored, state_->circuits)) store_->put_circuit(stored, [hold](const auto&) {});
            start_circuit(circuits_.restore(stored, CircuitFiles::reopen(stored, state_->circuits)).id);
        } catch (const Error& error) {
            // Anything but what is wrong with the files may pass, so then the coordinator starts again.
            if (owner_of(Failure::current("opening a circuit")) != Owner::job) throw;
            log_warning("circuit '{}' is dropped: {}", stored.name, error.what());
            lost[stored.id] = {Fault::job,
                               fmt::format("circuit '{}' must be added again: {}", stored.name, error.what()),
                               Reason::this_host};
        }
    }

    std::set<std::string> shelved;
    for (const store::StoredJob& job : snapshot.jobs) {
        shelved.insert(job.shelf_name);
        const auto give_up = [&](Failure failure) {
            jobs_.add({.id = job.id, .user = job.user, .shelf_name = job.shelf_name});
            end_unstarted(job.id, std::move(failure));
        };
        if (job.produced) {
            give_up(
                {Fault::system,
                 "the coordinator restarted, and the job's partitions were only in its memory. Produce the job again",
                 Reason::restarted});
        } else if (circuits_.find(job.circuit) == nullptr) {
            const Failure unknown{
                Fault::system,
                fmt::format("circuit '{}' could not be stored. Add it, and submit the job again", job.circuit_name)};
            give_up(lost.contains(job.circuit) ? lost.at(job.circuit) : unknown);
        } else if (const auto blindings = state_->inputs.blindings(job.shelf_name); is_intact(job, blindings)) {
            start_job(job.id, job, blindings, {});
        } else {
            give_up({Fault::system, "the job's r and s, or its checksums, were damaged on disk. Submit the job again"});
        }
    }
    state_->inputs.erase_all_but(shelved);

    for (const store::StoredCircuit& stored : snapshot.circuits) {
        if (lost.contains(stored.id)) {
            store_->erase_circuit(stored.id, [hold](const auto&) {});
        } else if (stored.removed && !config_.store_url.empty()) {
            circuits_.at(stored.id).lingers = true;
        } else if (stored.removed) {
            feed(CircuitRemoved{stored.id});
        }
    }
    if (!snapshot.circuits.empty()) {
        log_info("recovered {} circuits and {} unfinished jobs", snapshot.circuits.size() - lost.size(),
                 snapshot.jobs.size());
    }
}

/// Of a job that has a record, and that the scheduler has not heard of.
void Coordinator::end_unstarted(JobId id, Failure failure) {
    log_info("job {} failed: {}", jobs_.public_id(id), failure.message);
    jobs_.at(id).ending = {.outcome = std::move(failure), .ended_ms = unix_now_ms()};
    store_ending(id);
}

}  // namespace millrace::coordinator

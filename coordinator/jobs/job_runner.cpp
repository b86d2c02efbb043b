#include "coordinator/jobs/job_runner.hpp"

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/os/random_bytes.hpp"
#include "common/protocol/owner.hpp"
#include "common/segment/batch.hpp"
#include "common/timeline/mark.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void JobRunner::start(const store::StoredJob& job, const std::vector<Blinding>& blindings,
                      std::vector<SharedDescriptor> open_inputs) {
    const auto partitions = static_cast<std::uint32_t>(job.input_names.size());
    MILLRACE_CHECK(blindings.empty() || blindings.size() == partitions);
    const std::uint32_t produced = job.origin == JobOrigin::producer ? partitions : 0;
    const JobRecord& record = jobs_.add({.id = job.id,
                                         .user = job.user,
                                         .circuit = job.circuit,
                                         .origin = job.origin,
                                         .summary = {.user = job.user,
                                                     .circuit = job.circuit_name,
                                                     .priority = job.priority,
                                                     .partitions = partitions,
                                                     .submitted_ms = job.submitted_ms,
                                                     .deadline_ms = job.deadline_ms,
                                                     .key_sha256 = job.key_sha256},
                                         .inputs_name = job.inputs_name,
                                         .open_inputs = std::move(open_inputs),
                                         .input_checksums = job.input_checksums,
                                         .asked = std::vector<bool>(produced),
                                         .uncommitted = produced});
    const CircuitHeader& header = circuits_.at(job.circuit).files.header;
    JobSubmitted event{.job = job.id,
                       .circuit = job.circuit,
                       .user = job.user,
                       .priority = job.priority,
                       .origin = job.origin,
                       .operation = operation_of(header.shape()),
                       .proved = job.proved};
    if (job.deadline_ms)
        event.deadline =
            std::chrono::steady_clock::now() + std::chrono::milliseconds(*job.deadline_ms - store::unix_now_ms());
    const KzgShape* setup = header.setup();
    for (std::uint32_t index = 0; index < partitions; ++index) {
        const auto [batch, parts] =
            setup != nullptr && produced == 0 ? batch_of(record, index, *setup) : std::pair<BatchSize, KzgParts>{};
        event.partitions.push_back(
            {job.input_names[index],
             blindings.empty() ? Blinding{Blinding::Kind::random, random_value<Scalar>(), random_value<Scalar>()}
                               : blindings[index],
             batch, parts});
    }
    host_.mark("JOB_SUBMIT", job.id,
               fmt::format("partitions={},priority={},circuit={},{}", partitions,
                           priority_names.at(static_cast<std::size_t>(job.priority)), job.circuit,
                           timeline::name_detail(circuits_.at(job.circuit).name)));
    driver_.feed(std::move(event));
}

/// A batch whose size cannot be read counts as the largest. The error is reported when the batch is scheduled.
std::pair<BatchSize, KzgParts> JobRunner::batch_of(const JobRecord& job, std::uint32_t partition,
                                                   const KzgShape& setup) const {
    try {
        return peek_at_batch_file(*job.open_input(partition, host_.state.get()));
    } catch (const Error&) {
        return {largest_batch(setup), {}};
    }
}

void JobRunner::execute(const JobEnded& command) {
    JobRecord& job = jobs_.at(command.job);
    CircuitRecord& circuit = circuits_.at(job.circuit);
    MILLRACE_CHECK(!job.ending);
    job.ending = {.outcome = command.outcome, .ended_ms = store::unix_now_ms()};
    for (const auto& [partition, text] : std::exchange(job.logs, {})) job.ending->log += text;
    job.open_inputs.clear();

    const Failure* failure = job.failure();
    if (failure != nullptr) {
        log_info("job {} of circuit '{}' failed: {}", jobs_.public_id(job.id), circuit.name, public_cause(*failure));
        if (circuit.densities && circuit.densities_state == CircuitRecord::Densities::untried) {
            circuit.densities_state = CircuitRecord::Densities::doubted;
        }
    } else {
        auto& result = std::get<JobResult>(job.ending->outcome);
        result.key_format = circuit.files.header.format;
        result.key_sha256 = circuit.files.key.sha256();
        circuit.densities_state = CircuitRecord::Densities::confirmed;
        log_detail("job {} is proved", jobs_.public_id(job.id));
    }
    if (command.late_ms > 0) {
        log_warning("job {} ended {:.1f} s after its deadline", jobs_.public_id(job.id), command.late_ms / 1000);
    }
    host_.mark("JOB_END", job.id, failure != nullptr ? "outcome=failed" : "outcome=proved");
}

}  // namespace millrace::coordinator

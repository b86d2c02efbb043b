// Requests that begin, watch and cancel jobs.
#include "common/base/printable.hpp"
#include "common/formats/primes.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/random_bytes.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

constexpr std::size_t max_idempotency_key_bytes = 1024;

void check_blindings(const std::vector<Blinding>& blindings, std::size_t partitions, CurveId curve) {
    if (!blindings.empty() && blindings.size() != partitions) {
        fail(Fault::input, "the job has {} partitions, but r and s for {}", partitions, blindings.size());
    }
    const Scalar modulus = scalar_modulus(curve);
    for (std::size_t index = 0; index < blindings.size(); ++index) {
        const Blinding& blinding = blindings[index];
        if (blinding.kind == Blinding::Kind::given && blinding.r < modulus && blinding.s < modulus) continue;
        fail(Fault::input, "r or s of partition {} is not below the modulus of {}", index, curve_name(curve));
    }
}

}  // namespace

/// Checks the terms, and gives all of a job but its id and its partitions' names.
JobSubmitted Coordinator::draft_job(const JobTerms& terms, UserId user) {
    if (terms.partitions == 0 || terms.partitions > max_partitions) {
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, terms.partitions);
    }
    if (terms.priority > Priority::critical) fail(Fault::input, "a job's priority is low, normal, high or critical");
    if (terms.deadline_ms > max_deadline_ms) fail(Fault::input, "a job's deadline is at most a year away");
    const CircuitRecord& circuit = circuits_.at(terms.circuit);
    if (const auto obstacle = circuit.obstacle()) obstacle->raise();
    check_blindings(terms.blindings, terms.partitions, circuit.files.header.curve);

    JobSubmitted draft{.circuit = circuit.id, .user = user, .priority = terms.priority.value_or(circuit.priority)};
    if (terms.deadline_ms)
        draft.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(*terms.deadline_ms);
    for (std::size_t index = 0; index < terms.partitions; ++index) {
        draft.partitions.push_back(
            {.blinding = terms.blindings.empty()
                             ? Blinding{Blinding::Kind::random, random_value<Scalar>(), random_value<Scalar>()}
                             : terms.blindings[index]});
    }
    return draft;
}

JobId Coordinator::start_job(JobSubmitted draft, JobRecord record) {
    record.user = draft.user;
    record.circuit = draft.circuit;
    const JobId id = draft.job = jobs_.add(std::move(record));
    mark("JOB_SUBMIT", id,
         fmt::format("partitions={},priority={},circuit={}", draft.partitions.size(),
                     priority_names.at(static_cast<std::size_t>(draft.priority)), draft.circuit));
    feed(std::move(draft));
    return id;
}

void Coordinator::serve(const Submit& request, const Call& call) {
    if (call.files->size() != request.witness_names.size())
        fail(Fault::input, "a request to submit a job lacks its files");
    if (const auto& key = request.idempotency_key; key && (key->empty() || key->size() > max_idempotency_key_bytes)) {
        fail(Fault::input, "--id takes 1 to {} bytes, not {}", max_idempotency_key_bytes, key->size());
    }
    const JobSubmitted draft = draft_job(
        {request.circuit, call.files->size(), request.priority, request.deadline_ms, request.blindings}, call.user);
    const CircuitFiles& files = circuits_.at(draft.circuit).files;
    if (files.producers_only()) {
        fail(Fault::input,
             "{} is a .params, which holds no constraints. To prove a witness with it, give the circuit's .r1cs with "
             "--r1cs",
             files.key.name());
    }
    prepare(call.respond, [this, request, draft, files, respond = call.respond, descriptors = call.files] {
        const JobInputs inputs = take_witnesses(request, *descriptors, files, folder());
        return [this, request, draft, respond, inputs] {
            respond(Accepted{jobs_.public_id(add_job(request, draft, inputs))});
        };
    });
}

JobId Coordinator::add_job(const Submit& request, JobSubmitted draft, const JobInputs& inputs) {
    if (const JobRecord* same =
            request.idempotency_key ? jobs_.find_by_key(draft.user, *request.idempotency_key) : nullptr) {
        if (same->content_sha256 == inputs.content_sha256) return same->id;
        fail(Fault::job, "the id '{}' already belongs to job {}, which has other content. Choose another id",
             printable(*request.idempotency_key), jobs_.public_id(same->id));
    }
    if (circuits_.at(request.circuit).id != draft.circuit) {
        fail(Fault::job, "circuit '{}' was replaced just now. Submit the job again", request.circuit);
    }
    // The other half of the descriptors is for segments, circuits and connections.
    if (const std::uint64_t limit = open_file_limit() / 2; jobs_.open_witnesses() + inputs.witnesses.size() > limit) {
        fail(Fault::job,
             "the queue has room for {} partitions and holds {}. Submit the job later, or raise the cluster's limit on "
             "open files (ulimit -Hn)",
             limit, jobs_.open_witnesses());
    }
    for (std::size_t index = 0; index < inputs.names.size(); ++index)
        draft.partitions[index].witness_name = inputs.names[index];
    return start_job(std::move(draft), {.idempotency_key = request.idempotency_key,
                                        .content_sha256 = inputs.content_sha256,
                                        .witnesses = inputs.witnesses});
}

void Coordinator::serve(const AwaitJob& request, const Call& call) {
    JobRecord& job = jobs_.at(request.job, call.user);
    if (job.outcome) return job.answer(call.respond);
    std::erase_if(job.waiters, [](const Responder& waiter) { return waiter.abandoned(); });
    job.waiters.push_back(call.respond);
}

void Coordinator::serve(const AskProgress& request, const Call& call) {
    const JobRecord& job = jobs_.at(request.job, call.user);
    if (job.outcome) return call.respond(Progress{.stage = "finished"});
    Progress progress = scheduler_.progress(job.id);
    if (const std::string& stage = circuits_.at(job.circuit).stage; !stage.empty()) progress.stage = stage;
    call.respond(std::move(progress));
}

void Coordinator::serve(const Cancel& request, const Call& call) {
    const JobId id = jobs_.at(request.job, call.user).id;
    feed(JobCancelled{id, {Fault::job, fmt::format("job {} was cancelled", jobs_.public_id(id))}});
    call.respond(Done{});
}

}  // namespace millrace::coordinator

// How a job is accepted: its inputs and its row are durable before anyone hears of it.
#include "common/base/printable.hpp"
#include "common/formats/primes.hpp"
#include "common/os/random_bytes.hpp"
#include "common/segment/batch.hpp"
#include "coordinator/coordinator.hpp"
#include "coordinator/job_inputs.hpp"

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

Accepted accept_again(const Submit& request, const store::Admitted& same, const std::string& content_sha256,
                      const JobIds& ids) {
    if (same.content_sha256 == content_sha256) return {ids.public_id(same.id), false};
    refuse(Fault::job, Reason::id_conflict,
           "the id '{}' already belongs to job {}, which has other content. Choose another id",
           printable(*request.idempotency_key), ids.public_id(same.id));
}

}  // namespace

/// Checks the terms, and gives all of a job but its inputs.
store::StoredJob Coordinator::draft_job(const JobTerms& terms, UserId user) {
    if (terms.partitions == 0 || terms.partitions > max_partitions) {
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, terms.partitions);
    }
    if (terms.priority > Priority::critical) fail(Fault::input, "a job's priority is low, normal, high or critical");
    if (terms.deadline_ms > max_deadline_ms) fail(Fault::input, "a job's deadline is at most a year away");
    const CircuitRecord& circuit = circuits_.at(terms.circuit);
    if (!terms.key_sha256.empty() && terms.key_sha256 != circuit.files.key.sha256()) {
        refuse(Fault::job, Reason::no_such_circuit, "circuit '{}' now has another key than when it was looked up",
               circuit.name);
    }
    if (const auto obstacle = circuit.obstacle()) obstacle->raise();
    check_blindings(terms.blindings, terms.partitions, circuit.files.header.curve);
    if (draining_) {
        refuse(Fault::job, Reason::draining, "the cluster is drained, and takes no new jobs until `millrace resume`");
    }
    const std::uint64_t shared = farm_ && !terms.is_transient ? farm_->claimant().shared_partitions() : 0;
    if (const std::uint64_t queued =
            std::max(shared, scheduler_.load().unfinished_partitions) + partitions_in_admission_;
        queued + terms.partitions > config_.max_queued_partitions) {
        refuse(
            Fault::job, Reason::queue_full,
            "the queue has room for {} partitions and holds {}. Submit the job later, or raise max_queued_partitions",
            config_.max_queued_partitions, queued);
    }

    store::StoredJob draft{.user = user,
                           .circuit = circuit.id,
                           .circuit_name = circuit.name,
                           .priority = terms.priority.value_or(circuit.priority),
                           .submitted_ms = unix_now_ms(),
                           .produced = terms.is_transient,
                           .input_names = std::vector<std::string>(terms.partitions)};
    if (terms.deadline_ms) draft.deadline_ms = draft.submitted_ms + *terms.deadline_ms;
    return draft;
}

/// While the token lasts, the job counts as queued, and its circuit stays even if it is removed.
std::shared_ptr<void> Coordinator::hold_place(const store::StoredJob& draft) {
    ++circuits_.at(draft.circuit).jobs_in_admission;
    partitions_in_admission_ += draft.input_names.size();
    return token([this, id = draft.circuit, partitions = draft.input_names.size()] {
        partitions_in_admission_ -= partitions;
        CircuitRecord& circuit = circuits_.at(id);
        if (--circuit.jobs_in_admission == 0 && circuit.removed && !circuit.lingers) feed(CircuitRemoved{id});
    });
}

void Coordinator::serve(const Submit& request, const Call& call) {
    if (call.files->size() != request.witness_names.size())
        fail(Fault::input, "a request to submit a job lacks its files");
    if (request.in_memory) return admit_in_memory(request, call);
    const auto& key = request.idempotency_key;
    if (key && (key->empty() || key->size() > max_idempotency_key_bytes))
        fail(Fault::input, "--id takes 1 to {} bytes, not {}", max_idempotency_key_bytes, key->size());
    if (!farm_) return admit_once(request, call, jobs_);
    farm_->jobs().with_ids(call.respond, [this, request, call](const JobIds& ids) { admit_once(request, call, ids); });
}

/// A job that was accepted before is answered even when new ones are refused.
void Coordinator::admit_once(const Submit& request, const Call& call, const JobIds& ids) {
    if (!request.idempotency_key) return admit(request, call, ids);
    const auto on_looked_up = [this, request, call, ids](const std::optional<store::Admitted>& same) {
        if (!same) return admit(request, call, ids);
        if (same->content_sha256.empty()) return call.respond(accept_again(request, *same, "", ids));
        if (circuits_.find(request.circuit) == nullptr) {
            refuse(
                Fault::job, Reason::id_conflict,
                "the id '{}' already belongs to job {}, but there is no circuit named '{}' to compare its content with",
                printable(*request.idempotency_key), ids.public_id(same->id), printable(request.circuit));
        }
        prepare(call.respond, [request, same, ids, respond = call.respond, descriptors = call.files,
                               files = circuits_.at(request.circuit).files] {
            const Accepted accepted =
                accept_again(request, *same, digest_of_content(request, map_inputs(request, *descriptors), files), ids);
            return [respond, accepted] { respond(accepted); };
        });
    };
    submissions().find_by_key(call.user, *request.idempotency_key,
                              then<std::optional<store::Admitted>>(call.respond, on_looked_up));
}

void Coordinator::admit(const Submit& request, const Call& call, const JobIds& ids) {
    const auto draft = draft_job({request.circuit, call.files->size(), request.priority, request.deadline_ms,
                                  request.blindings, request.key_sha256},
                                 call.user);
    const CircuitFiles& files = circuits_.at(draft.circuit).files;

    prepare(call.respond, [this, request, draft, files, ids, place = hold_place(draft), respond = call.respond,
                           descriptors = call.files] {
        Newcomer job{.stored = draft, .place = place};
        keep_inputs(job, request, check_inputs(request, *descriptors, files, state_ != nullptr), files);
        return [this, job, request, ids, respond] { store_job(job, request, ids, respond); };
    });
}

/// Puts them where the job's partitions will look for them. It may be slow, and runs on any thread.
void Coordinator::keep_inputs(Newcomer& job, const Submit& request, std::vector<MappedFile> inputs,
                              const CircuitFiles& files) const {
    store::StoredJob& stored = job.stored;
    stored.idempotency_key = request.idempotency_key;
    stored.content_sha256 = digest_of_content(request, inputs, files);
    for (std::size_t index = 0; index < inputs.size(); ++index) stored.input_names[index] = inputs[index].name();
    if (farm_) {
        stored.shared_inputs = inputs_for_farm(std::move(inputs), request.blindings, files);
    } else if (state_) {
        stored.input_checksums = store::InputShelf::checksums(inputs, request.blindings);
        stored.shelf_name = state_->inputs.put(inputs, request.blindings);
    } else {
        for (const MappedFile& input : inputs) job.open_inputs.push_back(share(input.descriptor().duplicate()));
    }
}

void Coordinator::store_job(const Newcomer& job, const Submit& request, const JobIds& ids, const Responder& respond) {
    const auto accept = then<store::Admitted>(respond, [this, job, request, ids, respond](const auto& admitted) {
        if (!admitted.is_new) return respond(accept_again(request, admitted, job.stored.content_sha256, ids));
        // In a farm, it starts when some host claims it.
        if (!farm_) start_job(admitted.id, job.stored, request.blindings, {.open_inputs = job.open_inputs});
        respond(Accepted{ids.public_id(admitted.id)});
    });
    submissions().add_job(job.stored, [this, accept, shelf_name = job.stored.shelf_name](const auto& answer) {
        const auto* admitted = std::get_if<store::Admitted>(&answer);
        if (admitted == nullptr || !admitted->is_new) erase_inputs(shelf_name);
        accept(answer);
    });
}

/// Of a job that is in the store. Without blindings, each partition gets a random one.
void Coordinator::start_job(JobId id, const store::StoredJob& job, const std::vector<Blinding>& blindings,
                            JobRecord record) {
    record.id = id;
    record.user = job.user;
    record.circuit = job.circuit;
    record.shelf_name = job.shelf_name;
    record.input_checksums = job.input_checksums;
    const JobRecord& added = jobs_.add(std::move(record));

    JobSubmitted event{.job = id,
                       .circuit = job.circuit,
                       .user = job.user,
                       .priority = job.priority,
                       .produced = !added.asked.empty(),
                       .proved = job.proved};
    if (job.deadline_ms)
        event.deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(*job.deadline_ms - unix_now_ms());
    for (std::size_t index = 0; index < job.input_names.size(); ++index) {
        event.partitions.push_back(
            {job.input_names[index],
             blindings.empty() ? Blinding{Blinding::Kind::random, random_value<Scalar>(), random_value<Scalar>()}
                               : blindings.at(index)});
    }

    mark("JOB_SUBMIT", id,
         fmt::format("partitions={},priority={},circuit={}", event.partitions.size(),
                     priority_names.at(static_cast<std::size_t>(job.priority)), job.circuit));
    is_setup(circuits_.at(job.circuit).files.header.format) && !event.produced ? schedule_batches(std::move(event))
                                                                               : feed(std::move(event));
}

/// A batch whose size cannot be read now counts as the largest. Its turn will show whose fault that was.
void Coordinator::schedule_batches(JobSubmitted event) {
    for (std::uint32_t index = 0; index < event.partitions.size(); ++index) {
        try {
            event.partitions[index].batch = batch_file_size(*courier_.open_input(jobs_.at(event.job), index));
        } catch (const Error&) {
            event.partitions[index].batch = largest_batch(circuits_.at(event.circuit).files.header);
        }
    }
    feed(std::move(event));
}

}  // namespace millrace::coordinator

#include "coordinator/jobs/admission.hpp"

#include "common/base/printable.hpp"
#include "common/formats/primes.hpp"
#include "coordinator/jobs/job_inputs.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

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

Accepted accept_again(const std::string& key, const store::Admitted& same, const std::string& content_sha256,
                      const JobIds& ids) {
    if (same.content_sha256 == content_sha256) return {ids.public_id(same.id), false};
    refuse(Fault::job, Reason::id_conflict,
           "the id '{}' already belongs to job {}, which has other content. Choose another id", printable(key),
           ids.public_id(same.id));
}

}  // namespace

/// A farm's queue checks the limit again, against the jobs of all hosts.
void Admission::check_user_limit(UserId user, std::size_t partitions) const {
    const auto limit = host_.limits.of(user).queued_partitions;
    if (!limit) return;
    if (partitions > *limit)
        refuse(Fault::job, Reason::forbidden,
               "the cluster's limits allow you {} queued partitions, and this one job has {}", *limit, partitions);
    const auto admitting = in_admission_by_user_.find(user);
    const std::uint64_t queued = driver_.scheduler().unfinished_partitions_of(user) +
                                 (admitting != in_admission_by_user_.end() ? admitting->second : 0);
    if (queued + partitions > *limit) store::over_user_limit(*limit, queued).raise();
}

template <class Request>
Admission::Draft Admission::draft_job(const Request& terms, std::size_t partitions, JobOrigin origin, UserId user) {
    if (partitions == 0 || partitions > max_partitions) {
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, partitions);
    }
    if (terms.priority > Priority::critical) fail(Fault::input, "a job's priority is low, normal, high or critical");
    if (terms.deadline_ms > max_deadline_ms) fail(Fault::input, "a job's deadline is at most a year away");
    const CircuitRecord& circuit = circuits_.at(terms.circuit);
    if (!terms.key_sha256.empty() && terms.key_sha256 != circuit.files.key.sha256()) {
        refuse(Fault::job, Reason::other_key, "circuit '{}' now has another key than when it was looked up",
               circuit.name);
    }
    if (const auto obstacle = circuit.obstacle()) obstacle->raise();
    check_blindings(terms.blindings, partitions, curve_of(circuit.files.header.shape()));
    if (host_.draining) {
        refuse(Fault::job, Reason::draining, "the cluster is drained, and takes no new jobs until `millrace resume`");
    }
    const std::uint64_t shared = origin == JobOrigin::submitted ? shared_partitions_() : 0;
    if (const std::uint64_t queued =
            std::max(shared, driver_.scheduler().load().unfinished_partitions) + partitions_in_admission_;
        queued + partitions > host_.config.max_queued_partitions) {
        refuse(
            Fault::job, Reason::queue_full,
            "the queue has room for {} partitions and holds {}. Submit the job later, or raise max_queued_partitions",
            host_.config.max_queued_partitions, queued);
    }

    const Priority priority = host_.limits.priority_for(user, terms.priority, circuit.priority);
    check_user_limit(user, partitions);
    if (host_.state && origin != JobOrigin::submitted) host_.state->root.check_room(0, "another job");
    store::StoredJob draft{.user = user,
                           .circuit = circuit.id,
                           .circuit_name = circuit.name,
                           .priority = priority,
                           .submitted_ms = store::unix_now_ms(),
                           .origin = origin,
                           .input_names = std::vector<std::string>(partitions),
                           .key_sha256 = circuit.files.key.sha256(),
                           .user_limit = host_.limits.of(user).queued_partitions};
    if (terms.deadline_ms) draft.deadline_ms = draft.submitted_ms + *terms.deadline_ms;
    partitions_in_admission_ += partitions;
    in_admission_by_user_[user] += partitions;
    const auto place = host_.token([this, partitions, user] {
        partitions_in_admission_ -= partitions;
        if ((in_admission_by_user_[user] -= partitions) == 0) in_admission_by_user_.erase(user);
    });
    return {draft, place, registry_.hold(circuit.id)};
}

void Admission::serve(const Produce& request, const Call& call) {
    if (host_.stopping)
        refuse(Fault::job, Reason::draining, "the cluster is stopping. Produce the job once it is back");
    Draft draft = draft_job(request, request.partitions, JobOrigin::producer, call.user);
    for (std::size_t index = 0; index < request.partitions; ++index)
        draft.job.input_names[index] = fmt::format("the producer's partition {}", index);
    draft.job.inputs = std::make_shared<store::GivenInputs>(store::GivenInputs{.blindings = request.blindings});
    enqueue(std::move(draft), call);
}

void Admission::serve(const Submit& request, const Call& call) {
    if (call.files->size() != request.witness_names.size())
        fail(Fault::input, "a request to submit a job lacks its files");
    call.respond.connection()->must_stay |= request.in_memory;
    const auto& key = request.idempotency_key;
    if (!key) return admit(request, call);
    if (request.in_memory) fail(Fault::input, "a job that is only in memory takes no idempotency key");
    if (key->empty() || key->size() > max_idempotency_key_bytes)
        fail(Fault::input, "--id takes 1 to {} bytes, not {}", max_idempotency_key_bytes, key->size());
    router_.for_new_job(JobOrigin::submitted).with_ids(call.respond, [this, request, call](const JobIds& ids) {
        admit_once(request, call, ids);
    });
}

/// A job that was accepted before is answered even when new ones are refused.
void Admission::admit_once(const Submit& request, const Call& call, const JobIds& ids) {
    const auto on_looked_up = [this, request, call, ids](const std::optional<store::Admitted>& same) {
        if (!same) return admit(request, call);
        if (same->content_sha256.empty()) return call.respond(accept_again(*request.idempotency_key, *same, "", ids));
        // A request that is repeated across a replacement of its circuit is still the same request.
        const bool knows_key = same->circuit_name == request.circuit && !same->key_sha256.empty();
        if (!knows_key && circuits_.find(request.circuit) == nullptr) {
            refuse(
                Fault::job, Reason::id_conflict,
                "the id '{}' already belongs to job {}, but there is no circuit named '{}' to compare its content with",
                printable(*request.idempotency_key), ids.public_id(same->id), printable(request.circuit));
        }
        host_.prepare(call.respond,
                      [request, same, ids, respond = call.respond, descriptors = call.files,
                       key = knows_key ? same->key_sha256 : circuits_.at(request.circuit).files.key.sha256()] {
                          const Accepted accepted =
                              accept_again(*request.idempotency_key, *same,
                                           digest_of_content(request, map_inputs(request, *descriptors), key), ids);
                          return [respond, accepted] { respond(accepted); };
                      });
    };
    router_.for_new_job(JobOrigin::submitted)
        .queue()
        .find_by_key(call.user, *request.idempotency_key,
                     then<std::optional<store::Admitted>>(call.respond, on_looked_up));
}

void Admission::admit(const Submit& request, const Call& call) {
    const Draft draft = draft_job(request, call.files->size(),
                                  request.in_memory ? JobOrigin::in_memory : JobOrigin::submitted, call.user);
    host_.prepare(call.respond, [this, request, call, draft, files = circuits_.at(draft.job.circuit).files] {
        store::GivenInputs inputs{.files = check_inputs(request, *call.files, files, host_.state != nullptr),
                                  .blindings = request.blindings};
        inputs.content = content_needed(inputs.files, files);
        Draft checked = draft;
        store::StoredJob& job = checked.job;
        job.idempotency_key = request.idempotency_key;
        job.content_sha256 = digest_of_content(request, inputs.files, job.key_sha256);
        for (std::size_t index = 0; index < inputs.files.size(); ++index)
            job.input_names[index] = inputs.files[index].name();
        job.inputs = std::make_shared<store::GivenInputs>(std::move(inputs));
        return [this, checked, call] { enqueue(checked, call); };
    });
}

void Admission::enqueue(Draft draft, const Call& call) {
    JobService& service = router_.for_new_job(draft.job.origin);
    const store::StoredJob job = draft.job;
    draft.job.inputs = nullptr;
    service.with_ids(call.respond, [this, &service, job, draft, call](const JobIds& ids) {
        service.queue().add_job(
            job, then<store::Admitted>(call.respond, [this, draft, call, ids](const auto& admitted) {
                if (!admitted.is_new)
                    return call.respond(
                        accept_again(*draft.job.idempotency_key, admitted, draft.job.content_sha256, ids));
                if (draft.job.origin != JobOrigin::submitted) producers_.begin(call.respond.connection(), admitted.id);
                call.respond(Accepted{ids.public_id(admitted.id)});
            }));
    });
}

}  // namespace millrace::coordinator

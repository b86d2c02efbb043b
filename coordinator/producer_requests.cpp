// Requests for jobs that are only in memory, such as those of clients that write segments themselves.
#include "coordinator/coordinator.hpp"
#include "coordinator/job_inputs.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

/// Of what `with_job` gives. Null unless the job has failed.
const Failure* failure_of_job(const JobRecord* job, const store::Ending* ending) {
    return job != nullptr ? job->failure() : std::get_if<Failure>(&ending->outcome);
}

}  // namespace

void Coordinator::serve(const Produce& request, const Call& call) {
    if (stopping_) refuse(Fault::job, Reason::draining, "the cluster is stopping. Produce the job once it is back");
    store::StoredJob job = draft_job({request.circuit, request.partitions, request.priority, request.deadline_ms,
                                      request.blindings, request.key_sha256, true},
                                     call.user);
    if (state_) state_->root.check_room(0, "another job");

    for (std::size_t index = 0; index < request.partitions; ++index)
        job.input_names[index] = fmt::format("the producer's partition {}", index);

    add_transient_job(job, request.blindings,
                      {.asked = std::vector<bool>(request.partitions), .uncommitted = request.partitions}, call);
}

void Coordinator::admit_in_memory(const Submit& request, const Call& call) {
    call.connection->must_stay = true;
    if (request.idempotency_key) fail(Fault::input, "a job that is only in memory takes no idempotency key");
    store::StoredJob job = draft_job({request.circuit, call.files->size(), request.priority, request.deadline_ms,
                                      request.blindings, request.key_sha256, true},
                                     call.user);
    if (state_) state_->root.check_room(0, "another job");
    const std::vector<MappedFile> inputs =
        check_inputs(request, *call.files, circuits_.at(job.circuit).files, state_ != nullptr);
    JobRecord record;
    for (std::size_t index = 0; index < inputs.size(); ++index) {
        job.input_names[index] = inputs[index].name();
        record.open_inputs.push_back(share(std::move(call.files->at(index))));
    }
    // It never has all that it needs from its client, whose leaving therefore ends it.
    record.uncommitted = 1;
    add_transient_job(job, request.blindings, record, call);
}

void Coordinator::add_transient_job(const store::StoredJob& job, const std::vector<Blinding>& blindings,
                                    const JobRecord& record, const Call& call) {
    const auto accept = [this, job, blindings, record, call, place = hold_place(job)](const store::Admitted& admitted) {
        start_job(admitted.id, job, blindings, record);
        producers_.begin(*call.connection, admitted.id);
        call.respond(Accepted{jobs_.public_id(admitted.id)});
        if (!clients_.contains(call.connection)) producers_.on_client_left(call.connection.get());
    };
    store_->add_job(job, then<store::Admitted>(call.respond, accept));
}

void Coordinator::serve(const AskLease& request, const Call& call) {
    with_job(request.job, call, false, [this, request, call](JobRecord* job, const store::Ending* ending) {
        if (job != nullptr && !job->ending) return producers_.ask_lease(*call.connection, request, *job);
        if (const Failure* failure = failure_of_job(job, ending)) failure->raise();
        fail(Fault::input, "job {} is already proved", request.job);
    });
}

void Coordinator::execute(const GrantLease& command) { producers_.grant(command.lease); }

void Coordinator::serve(const Commit& request, const Call& call) {
    const JobId id = producers_.commit(*call.connection, request, *call.files);
    with_job(jobs_.public_id(id), call, false,
             [respond = call.respond](const JobRecord* job, const store::Ending* ending) {
                 const Failure* failure = failure_of_job(job, ending);
                 respond(failure != nullptr ? Reply{*failure} : Reply{Done{}});
             });
}

}  // namespace millrace::coordinator

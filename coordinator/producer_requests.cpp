// Requests from clients that write segments themselves.
#include "coordinator/coordinator.hpp"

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

    const auto accept = [this, request, job, call, place = hold_place(job)](const store::Admitted& admitted) {
        start_job(admitted.id, job, request.blindings,
                  {.asked = std::vector<bool>(request.partitions), .uncommitted = request.partitions});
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

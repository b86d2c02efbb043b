// Requests from clients that write segments themselves.
#include <poll.h>

#include <algorithm>

#include "common/formats/densities.hpp"
#include "common/os/child_process.hpp"
#include "common/os/shared_memory.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void Coordinator::serve(const Produce& request, const Call& call) {
    if (stopping_) refuse(Fault::job, Reason::draining, "the cluster is stopping. Produce the job once it is back");
    store::StoredJob job = draft_job({request.circuit, request.partitions, request.priority, request.deadline_ms,
                                      request.blindings, request.key_sha256, true},
                                     call.user);
    if (state_) state_->root.check_room(0, "another job");

    for (std::size_t index = 0; index < request.partitions; ++index)
        job.input_names[index] = fmt::format("the producer's partition {}", index);

    store_->add_job(job, then<store::Admitted>(call.respond, [this, request, job, call, place = hold_place(job)](
                                                                 const store::Admitted& admitted) {
                        start_job(admitted.id, job, request.blindings,
                                  {.asked = std::vector<bool>(request.partitions), .uncommitted = request.partitions});
                        std::set<JobId>& jobs = producer_on(*call.connection).jobs;
                        std::erase_if(jobs, [this](JobId id) { return jobs_.find_unfinished(id) == nullptr; });
                        jobs.insert(admitted.id);
                        call.respond(Accepted{jobs_.public_id(admitted.id)});
                        if (!clients_.contains(call.connection)) on_client_left(call.connection.get());
                    }));
}

void Coordinator::serve(const AskLease& request, const Call& call) {
    with_job(request.job, call, false, [this, request, call](JobRecord* job, const store::Ending* ending) {
        if (job != nullptr && !job->ending) return ask_lease(request, *job, call);
        const auto* failure = job != nullptr ? job->failure() : std::get_if<Failure>(&ending->outcome);
        if (failure != nullptr) failure->raise();
        fail(Fault::input, "job {} is already proved", request.job);
    });
}

void Coordinator::ask_lease(const AskLease& request, JobRecord& job, const Call& call) {
    if (request.partition >= job.asked.size()) {
        fail(Fault::input, "job {} has {} partitions for a producer to write, so there is no partition {}", request.job,
             job.asked.size(), request.partition);
    }
    if (job.asked[request.partition])
        fail(Fault::input, "partition {} of job {} has been leased before", request.partition, request.job);
    Producer& producer = producer_on(*call.connection);
    if (producer.lease || request.form > VectorForm::plain) fail(Fault::input, "a malformed request for a lease");

    const CircuitFiles& files = circuits_.at(job.circuit).files;
    const KeyHeader& key = files.header;
    const BatchSize& batch = request.batch;
    if (is_setup(key.format) != (batch.polynomials > 0)) {
        fail(Fault::input, "{} is {}", files.key.name(),
             is_setup(key.format) ? "a KZG setup, which takes polynomials"
                                  : "a proving key, which takes no polynomials");
    }
    if (!is_within_limits(batch) || batch.scalars > std::max(full_batch.scalars, key.wires))
        fail(Fault::input, "a batch of {} scalars is too large for {}", batch.scalars, files.key.name());

    job.asked[request.partition] = true;
    producer.lease = {job.id, request.partition, 0};
    feed(LeaseWanted{*producer.lease,
                     is_setup(key.format)
                         ? batch_segments(batch, settings_.segment_bytes)
                         : worst_case_segments({key.wires, key.domain_size, request.form}, settings_.segment_bytes)});
}

void Coordinator::execute(const GrantLease& command) {
    const Lease& lease = command.lease;
    const auto asker = std::find_if(producers_.begin(), producers_.end(),
                                    [&](const auto& entry) { return entry.second.lease == lease.task; });
    const JobRecord* job = jobs_.find_unfinished(lease.task.job);
    try {
        if (asker == producers_.end() || job == nullptr) fail(Fault::job, "the producer has left");
        const CircuitRecord& circuit = circuits_.at(job->circuit);
        asker->first->reply(
            Leased{segment_tag(epoch_, lease.task), settings_.segment_bytes, lease.node,
                   circuit.files.producers_only() && circuit.densities_state != CircuitRecord::Densities::confirmed},
            courier_.open_segments(lease));
        asker->second.segments = lease.segments.size();
    } catch (const Error& error) {
        feed(JobCancelled{lease.task.job, {error.fault(), error.what()}});
        feed(ProducerLeft{lease.task});
    }
}

void Coordinator::serve(const Commit& request, const Call& call) {
    Producer& producer = producer_on(*call.connection);
    if (producer.segments == 0) fail(Fault::input, "there is no lease to commit");
    const std::uint64_t granted = std::exchange(producer.segments, 0);
    const TaskId task = std::exchange(producer.lease, std::nullopt).value();

    if (JobRecord* job = jobs_.find_unfinished(task.job)) {
        try {
            if (request.segments == 0 || request.segments > granted ||
                request.bytes > request.segments * settings_.segment_bytes) {
                fail(Fault::input, "partition {} was committed empty, or larger than its lease", task.partition);
            }
            take_densities(circuits_.at(job->circuit), *call.files);
            --job->uncommitted;
        } catch (const Error& error) {
            feed(JobCancelled{task.job, {error.fault(), error.what()}});
        }
    }
    feed(Committed{task, request.segments, request.bytes});
    with_job(jobs_.public_id(task.job), call, false,
             [respond = call.respond](const JobRecord* job, const store::Ending* ending) {
                 const auto* failure = job != nullptr ? job->failure() : std::get_if<Failure>(&ending->outcome);
                 respond(failure != nullptr ? Reply{*failure} : Reply{Done{}});
             });
}

/// A circuit keeps the first densities that fit its key, unless they have given only failures and others come.
void Coordinator::take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files) {
    if (!circuit.files.producers_only() || (files.empty() && circuit.densities)) return;
    const std::string& key_name = circuit.files.key.name();
    if (files.size() != 1 || !is_frozen(files[0])) {
        fail(Fault::input, "{} does not say which wires its points belong to, so a partition must come with densities",
             key_name);
    }
    const MappedFile given(files[0].duplicate(), "the densities");
    check_densities(given, circuit.files.header, key_name);
    if (!circuit.densities) {
        circuit.densities = share(std::move(files[0]));
        return feed(DensitiesArrived{circuit.id});
    }
    const MappedFile kept(circuit.densities->duplicate(), "the densities");
    if (std::equal(given.bytes().begin(), given.bytes().end(), kept.bytes().begin(), kept.bytes().end())) return;
    const std::string name = circuit.name;
    if (circuit.densities_state != CircuitRecord::Densities::doubted) {
        fail(Fault::input, "the densities differ from those that circuit '{}' was given before", name);
    }
    if (circuits_.find(name) == &circuit) {
        const CircuitRecord old = circuit;
        remove_circuit(circuit);
        add_circuit(
            {.name = name, .await_load = false, .priority = old.priority}, old.files, [](const Reply&) {},
            old.automatic);
    }
    fail(Fault::system,
         "circuit '{}' had other densities, which gave no proof, and is loading afresh. Produce the job again", name);
}

void Coordinator::refuse_leases(JobId job, const Failure& failure) {
    for (auto& [connection, producer] : producers_) {
        if (!producer.lease || producer.lease->job != job || producer.segments != 0) continue;
        producer.lease.reset();
        connection->reply(failure);
    }
}

Coordinator::Producer& Coordinator::producer_on(Connection& connection) {
    const auto [entry, is_new] = producers_.try_emplace(&connection);
    if (is_new) entry->second.pidfd = open_pidfd(connection.peer().pid);
    return entry->second;
}

void Coordinator::drop_dead_producers() {
    for (const auto& [connection, producer] : producers_) {
        if (pollfd entry{producer.pidfd.get(), POLLIN, 0}; ::poll(&entry, 1, 0) > 0) connection->close();
    }
}

void Coordinator::on_client_left(Connection* connection) {
    const auto entry = producers_.extract(connection);
    if (!entry) return;
    const Producer& producer = entry.mapped();
    const Failure left{Fault::job, "its producer left before it had committed every partition"};
    for (const JobId id : producer.jobs) {
        const JobRecord* job = jobs_.find_unfinished(id);
        if (job != nullptr && job->uncommitted > 0) feed(JobCancelled{id, left});
    }
    if (!producer.lease) return;
    feed(JobCancelled{producer.lease->job, left});
    feed(ProducerLeft{*producer.lease});
}

}  // namespace millrace::coordinator

// Requests from clients that write segments themselves.
#include <algorithm>

#include "common/formats/densities.hpp"
#include "common/os/shared_memory.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void Coordinator::serve(const Produce& request, const Call& call) {
    JobSubmitted draft = draft_job(
        {request.circuit, request.partitions, request.priority, request.deadline_ms, request.blindings}, call.user);
    draft.produced = true;
    for (std::size_t index = 0; index < request.partitions; ++index) {
        draft.partitions[index].witness_name = fmt::format("the producer's partition {}", index);
    }
    const JobId id = start_job(std::move(draft),
                               {.asked = std::vector<bool>(request.partitions), .uncommitted = request.partitions});
    std::set<JobId>& jobs = producers_[call.connection.get()].jobs;
    std::erase_if(jobs, [this](JobId job) { return jobs_.find_unfinished(job) == nullptr; });
    jobs.insert(id);
    call.respond(Accepted{jobs_.public_id(id)});
}

void Coordinator::serve(const AskLease& request, const Call& call) {
    JobRecord& job = jobs_.at(request.job, call.user);
    if (const auto* failure = job.outcome ? std::get_if<Failure>(&*job.outcome) : nullptr) failure->raise();
    if (request.partition >= job.asked.size()) {
        fail(Fault::input, "job {} has {} partitions for a producer to write, so there is no partition {}", request.job,
             job.asked.size(), request.partition);
    }
    if (job.asked[request.partition])
        fail(Fault::input, "partition {} of job {} has been leased before", request.partition, request.job);
    Producer& producer = producers_[call.connection.get()];
    if (producer.lease || request.form > VectorForm::plain) fail(Fault::input, "a malformed request for a lease");

    job.asked[request.partition] = true;
    producer.lease = {job.id, request.partition, 0};
    const KeyHeader& key = circuits_.at(job.circuit).files.header;
    feed(LeaseWanted{*producer.lease,
                     worst_case_segments({key.wires, key.domain_size, request.form}, settings_.segment_bytes)});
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
    Producer& producer = producers_[call.connection.get()];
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
    const JobRecord& job = jobs_.at(jobs_.public_id(task.job), call.user);
    if (const auto* failure = job.outcome ? std::get_if<Failure>(&*job.outcome) : nullptr) failure->raise();
    call.respond(Done{});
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

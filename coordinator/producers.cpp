#include "coordinator/producers.hpp"

#include <poll.h>

#include <algorithm>

#include "common/formats/densities.hpp"
#include "common/os/child_process.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void Producers::begin(Connection& connection, JobId job) {
    std::set<JobId>& jobs = producer_on(connection).jobs;
    std::erase_if(jobs, [this](JobId id) { return home_.jobs.find_unfinished(id) == nullptr; });
    jobs.insert(job);
}

void Producers::ask_lease(Connection& connection, const AskLease& request, JobRecord& job) {
    if (request.partition >= job.asked.size()) {
        fail(Fault::input, "job {} has {} partitions for a producer to write, so there is no partition {}", request.job,
             job.asked.size(), request.partition);
    }
    if (job.asked[request.partition])
        fail(Fault::input, "partition {} of job {} has been leased before", request.partition, request.job);
    Producer& producer = producer_on(connection);
    if (producer.lease || request.form > VectorForm::plain) fail(Fault::input, "a malformed request for a lease");

    const CircuitFiles& files = home_.circuits.at(job.circuit).files;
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
    home_.feed(LeaseWanted{*producer.lease, is_setup(key.format)
                                                ? batch_segments(batch, home_.settings.segment_bytes)
                                                : worst_case_segments({key.wires, key.domain_size, request.form},
                                                                      home_.settings.segment_bytes)});
}

void Producers::grant(const Lease& lease) {
    const auto asker = std::find_if(producers_.begin(), producers_.end(),
                                    [&](const auto& entry) { return entry.second.lease == lease.task; });
    const JobRecord* job = home_.jobs.find_unfinished(lease.task.job);
    if (asker == producers_.end() || job == nullptr) {
        home_.feed(JobCancelled{lease.task.job, {Fault::job, "the producer has left"}});
        return home_.feed(ProducerLeft{lease.task});
    }
    try {
        const CircuitRecord& circuit = home_.circuits.at(job->circuit);
        asker->first->reply(
            Leased{segment_tag(home_.epoch, lease.task), home_.settings.segment_bytes, lease.node,
                   circuit.files.producers_only() && circuit.densities_state != CircuitRecord::Densities::confirmed},
            home_.courier.open_segments(lease));
        asker->second.segments = lease.segments.size();
    } catch (const Error&) {
        home_.feed(LeaseFailed{lease.task, Failure::current("leasing segments")});
    }
}

JobId Producers::commit(Connection& connection, const Commit& request, std::vector<Descriptor>& files) {
    Producer& producer = producer_on(connection);
    if (producer.segments == 0) fail(Fault::input, "there is no lease to commit");
    const std::uint64_t granted = std::exchange(producer.segments, 0);
    const TaskId task = std::exchange(producer.lease, std::nullopt).value();

    if (JobRecord* job = home_.jobs.find_unfinished(task.job)) {
        try {
            if (request.segments == 0 || request.segments > granted ||
                request.bytes > request.segments * home_.settings.segment_bytes) {
                fail(Fault::input, "partition {} was committed empty, or larger than its lease", task.partition);
            }
            take_densities(home_.circuits.at(job->circuit), files);
            --job->uncommitted;
        } catch (const Error& error) {
            home_.feed(JobCancelled{task.job, {error.fault(), error.what()}});
        }
    }
    home_.feed(Committed{task, request.segments, request.bytes});
    return task.job;
}

/// A circuit keeps the first densities that fit its key, unless they have given only failures and others come.
void Producers::take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files) const {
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
        return home_.feed(DensitiesArrived{circuit.id});
    }
    const MappedFile kept(circuit.densities->duplicate(), "the densities");
    if (std::equal(given.bytes().begin(), given.bytes().end(), kept.bytes().begin(), kept.bytes().end())) return;
    const std::string name = circuit.name;
    if (circuit.densities_state != CircuitRecord::Densities::doubted) {
        fail(Fault::input, "the densities differ from those that circuit '{}' was given before", name);
    }
    home_.renew_circuit(circuit);
    fail(Fault::system,
         "circuit '{}' had other densities, which gave no proof, and is loading afresh. Produce the job again", name);
}

void Producers::refuse_leases(JobId job, const Failure& failure) {
    for (auto& [connection, producer] : producers_) {
        if (!producer.lease || producer.lease->job != job || producer.segments != 0) continue;
        producer.lease.reset();
        connection->reply(failure);
    }
}

Producers::Producer& Producers::producer_on(Connection& connection) {
    const auto [entry, is_new] = producers_.try_emplace(&connection);
    if (is_new) entry->second.pidfd = open_pidfd(connection.peer().pid);
    return entry->second;
}

void Producers::drop_dead() {
    for (const auto& [connection, producer] : producers_) {
        if (pollfd entry{producer.pidfd.get(), POLLIN, 0}; ::poll(&entry, 1, 0) > 0) connection->close();
    }
}

void Producers::on_client_left(Connection* connection) {
    const auto entry = producers_.extract(connection);
    if (!entry) return;
    const Producer& producer = entry.mapped();
    const Failure left{Fault::job, "its producer left before it had committed every partition"};
    for (const JobId id : producer.jobs) {
        const JobRecord* job = home_.jobs.find_unfinished(id);
        if (job != nullptr && job->uncommitted > 0) home_.feed(JobCancelled{id, left});
    }
    if (!producer.lease) return;
    home_.feed(JobCancelled{producer.lease->job, left});
    home_.feed(ProducerLeft{*producer.lease});
}

}  // namespace millrace::coordinator

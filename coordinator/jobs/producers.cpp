#include "coordinator/jobs/producers.hpp"

#include <poll.h>

#include <algorithm>

#include "common/circuit/witness_layout.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/os/child_process.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::coordinator {

using namespace scheduler;

constexpr const char* producer_left = "its producer left before it had committed every partition";

void Producers::begin(Connection* connection, JobId job) {
    if (connection == nullptr) return driver_.feed(JobCancelled{job, {Fault::job, producer_left}});
    std::set<JobId>& jobs = producer_on(*connection).jobs;
    std::erase_if(jobs, [this](JobId id) { return jobs_.find_unfinished(id) == nullptr; });
    jobs.insert(job);
    if (connection->is_closed()) on_client_left(connection);
}

void Producers::serve(const AskLease& request, const Call& call) {
    const JobId id = jobs_.id_of(request.job);
    JobRecord* const found = jobs_.find_own(id);
    if (found == nullptr || found->ending || found->user != call.user)
        return answer_unless_failed(id, call,
                                    Failure{Fault::input, fmt::format("job {} is already proved", request.job)});
    JobRecord& job = *found;
    if (request.partition >= job.asked.size()) {
        fail(Fault::input, "job {} has {} partitions for a producer to write, so there is no partition {}", request.job,
             job.asked.size(), request.partition);
    }
    if (job.asked[request.partition])
        fail(Fault::input, "partition {} of job {} has been leased before", request.partition, request.job);
    Producer& producer = producer_on(*call.respond.connection());
    if (producer.lease || request.form > VectorForm::plain) fail(Fault::input, "a malformed request for a lease");

    const CircuitFiles& files = circuits_.at(job.circuit).files;
    const KeyHeader* key = files.header.key();
    const BatchSize& batch = request.batch;
    const bool is_batch = batch.polynomials > 0;
    if (is_batch ? key != nullptr && key->commitments == 0 : key == nullptr) {
        fail(Fault::input, "{} is {}", files.key.name(),
             key == nullptr ? "a KZG setup, which takes polynomials" : "a proving key, which takes no polynomials");
    }
    if (is_batch && (!is_within_limits(batch) ||
                     batch.scalars > (key != nullptr ? key->committed : largest_batch(*files.header.setup()).scalars)))
        fail(Fault::input, "a batch of {} scalars is too large for {}", batch.scalars, files.key.name());
    job.asked[request.partition] = true;
    producer.lease = {job.id, request.partition, 0};
    const std::uint64_t bytes = host_.settings.segment_bytes;
    driver_.feed(LeaseWanted{
        *producer.lease,
        is_batch ? batch_segments(batch, bytes)
                 : worst_case_segments({WitnessLayout(key->shape()).size, key->domain_size, request.form}, bytes)});
}

void Producers::execute(const GrantLease& command) {
    const Lease& lease = command.lease;
    const auto asker = std::find_if(producers_.begin(), producers_.end(),
                                    [&](const auto& entry) { return entry.second.lease == lease.task; });
    const JobRecord* job = jobs_.find_unfinished(lease.task.job);
    if (asker == producers_.end() || job == nullptr) {
        driver_.feed(JobCancelled{lease.task.job, {Fault::job, "the producer has left"}});
        return driver_.feed(ProducerLeft{lease.task});
    }
    try {
        const CircuitRecord& circuit = circuits_.at(job->circuit);
        asker->first->reply(
            Leased{segment_tag(host_.epoch, lease.task), host_.settings.segment_bytes, lease.node,
                   circuit.files.awaits_densities() && circuit.densities_state != CircuitRecord::Densities::confirmed},
            sender_.open_segments(lease));
        asker->second.segments = lease.segments.size();
    } catch (const Error&) {
        driver_.feed(LeaseFailed{lease.task, Failure::current("leasing segments")});
    }
}

void Producers::serve(const Commit& request, const Call& call) {
    Producer& producer = producer_on(*call.respond.connection());
    if (producer.segments == 0) fail(Fault::input, "there is no lease to commit");
    const std::uint64_t granted = std::exchange(producer.segments, 0);
    const TaskId task = std::exchange(producer.lease, std::nullopt).value();

    if (JobRecord* job = jobs_.find_unfinished(task.job)) {
        try {
            if (request.segments == 0 || request.segments > granted ||
                request.bytes > request.segments * host_.settings.segment_bytes) {
                fail(Fault::input, "partition {} was committed empty, or larger than its lease", task.partition);
            }
            take_densities(circuits_.at(job->circuit), *call.files);
            --job->uncommitted;
        } catch (const Error& error) {
            driver_.feed(JobCancelled{task.job, {error.fault(), error.what()}});
        }
    }
    driver_.feed(Committed{task, request.segments, request.bytes});
    answer_unless_failed(task.job, call, Done{});
}

/// Answers with the job's failure if it has one, and otherwise with `reply`.
void Producers::answer_unless_failed(JobId id, const Call& call, const Reply& reply) {
    const auto answer = [this, id, reply, call](std::optional<UserId> owner, const Failure* failure) {
        if (owner != call.user) return call.respond(no_such_job(jobs_.public_id(id), host_.result_lifetime_ms()));
        call.respond(failure != nullptr ? Reply{*failure} : reply);
    };
    if (const JobRecord* job = jobs_.find_own(id)) return answer(job->user, job->failure());
    host_.store->list_jobs({.only = id, .with_finished = true, .limit = 1},
                           then<std::vector<store::ListedJob>>(call.respond, [answer](const auto& listed) {
                               if (listed.empty()) return answer(std::nullopt, nullptr);
                               const JobSummary& job = listed.front().summary;
                               answer(job.user, job.failure ? &*job.failure : nullptr);
                           }));
}

/// A circuit keeps the first densities that fit its key. Others replace them only if they have given only failures.
void Producers::take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files) {
    if (!circuit.files.awaits_densities() || (files.empty() && circuit.densities)) return;
    const std::string& key_name = circuit.files.key.name();
    if (files.size() != 1 || !is_frozen(files[0])) {
        fail(Fault::input, "{} does not say which wires its points belong to, so a partition must come with densities",
             key_name);
    }
    const MappedFile given(files[0].duplicate(), "the densities");
    check_densities(given, *circuit.files.header.key(), key_name);
    if (!circuit.densities) {
        circuit.densities = share(std::move(files[0]));
        return driver_.feed(DensitiesArrived{circuit.id});
    }
    const MappedFile kept(circuit.densities->duplicate(), "the densities");
    if (std::equal(given.bytes().begin(), given.bytes().end(), kept.bytes().begin(), kept.bytes().end())) return;
    const std::string name = circuit.name;
    if (circuit.densities_state != CircuitRecord::Densities::doubted) {
        fail(Fault::input, "the densities differ from those that circuit '{}' was given before", name);
    }
    registry_.renew(circuit);
    fail(Fault::system,
         "circuit '{}' had other densities, which gave no proof, and is loading afresh. Produce the job again", name);
}

void Producers::execute(const JobEnded& command) {
    const auto* failure = std::get_if<Failure>(&command.outcome);
    for (auto& [connection, producer] : producers_) {
        if (failure == nullptr || !producer.lease || producer.lease->job != command.job || producer.segments != 0)
            continue;
        producer.lease.reset();
        connection->reply(*failure);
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
    const Failure left{Fault::job, producer_left};
    for (const JobId id : producer.jobs) {
        const JobRecord* job = jobs_.find_unfinished(id);
        if (job != nullptr && (job->origin == JobOrigin::in_memory || job->uncommitted > 0))
            driver_.feed(JobCancelled{id, left});
    }
    if (!producer.lease) return;
    driver_.feed(JobCancelled{producer.lease->job, left});
    driver_.feed(ProducerLeft{*producer.lease});
}

}  // namespace millrace::coordinator

#include "client/library/job.hpp"

#include <sys/eventfd.h>

#include "client/library/arguments.hpp"
#include "client/library/result_text.hpp"
#include "client/library/scalar_reader.hpp"
#include "common/base/printable.hpp"

using namespace millrace;
using namespace millrace::library;
using namespace millrace::protocol;

namespace {

std::vector<Blinding> read_blindings(const millrace_job_options& options, std::size_t partitions, CurveId curve) {
    const ScalarReader reader(curve, options.blinding_scalars);
    std::vector<Blinding> blindings;
    for (std::size_t index = 0; options.blindings != nullptr && index < partitions; ++index) {
        Scalar pair[2];
        if (const auto bad = reader.convert(reinterpret_cast<const std::byte*>(options.blindings + index), pair)) {
            fail(Fault::input, "{} of partition {} is past the modulus of {}", "rs"[*bad], index, curve_name(curve));
        }
        blindings.push_back({Blinding::Kind::given, pair[0], pair[1]});
    }
    return blindings;
}

client::SubmitOptions read_job_options(const millrace_circuit* circuit, std::size_t partitions,
                                       const millrace_job_options& options) {
    const CircuitStatus& status = required(circuit, "circuit")->status;
    if (operation_of(status.shape) != Operation::prove) {
        fail(Fault::input, "circuit '{}' is a KZG setup, which proves nothing. Call millrace_commit_polynomials",
             printable(status.name));
    }
    if (partitions == 0 || partitions > max_partitions) {
        fail(Fault::input, "a job has from 1 to {} partitions, not {}", max_partitions, partitions);
    }
    return {.idempotency_key =
                options.idempotency_key != nullptr ? std::optional<std::string>(options.idempotency_key) : std::nullopt,
            .priority = read_priority(options.priority),
            .deadline_ms = options.deadline_ms != 0 ? std::optional(options.deadline_ms) : std::nullopt,
            .blindings = read_blindings(options, partitions, curve_of(status.shape)),
            .key_sha256 = status.key_sha256};
}

}  // namespace

Job::Job(const millrace_circuit& circuit, const Request& request, const std::vector<SharedDescriptor>& files,
         std::size_t produced_partitions)
    : cluster_(circuit.cluster),
      circuit_(circuit.status),
      produced_partitions_(produced_partitions),
      is_stored_(!cluster_->hosted && std::holds_alternative<Submit>(request) && !std::get<Submit>(request).in_memory),
      ended_(::eventfd(0, EFD_CLOEXEC)) {
    if (!ended_) fail_with_errno(Fault::system, "create", "an event");
    try {
        const Deadline deadline = cluster_->request_deadline();
        client::Client client(cluster_->address, deadline.hooks());
        if (is_stored_) id_ = client.call<Accepted>(request, files).job;
        home_ = std::make_shared<Link>(std::move(client).release());
        if (!is_stored_) id_ = home_->call<Accepted>(request, files, deadline.hooks()).job;
    } catch (const Refusal& refusal) {
        // A private cluster's circuits, and those whose key was a buffer, do not outlive their coordinator.
        const bool may_be_lost = refusal.reason() == Reason::no_such_circuit || refusal.reason() == Reason::other_key ||
                                 refusal.reason() == Reason::other;
        if (may_be_lost && refusal.fault() != Fault::input) circuit.origin.check_alive();
        throw;
    }
    home_->send(AwaitJob{id_});
}

bool Job::try_reconnect() {
    auto link = Link::try_open(cluster_->address);
    if (!link) return false;
    link->send(AwaitJob{id_});
    home_ = std::make_shared<Link>(std::move(*link));
    patience_.note_connected();
    return true;
}

bool Job::has_ended() {
    if (result_ || failure_) return true;
    if (!home_ && !try_reconnect()) return false;
    try {
        auto reply =
            home_->try_receive({.on_log = [this](const std::string& log) { texts_[MILLRACE_RESULT_LOG] = log; }});
        if (!reply) return false;
        result_ = Link::as<JobResult>(std::move(*reply));
    } catch (const client::ClusterAway&) {
        if (is_stored_) {
            home_.reset();

            return false;
        }
        failure_ = std::current_exception();
    } catch (...) {
        failure_ = std::current_exception();
    }
    // A lease may have been granted on one of these, and it would last as long as its link.
    for (auto& entry : lease_requests_) entry.second.link.reset();
    ::eventfd_write(ended_.get(), 1);
    return true;
}

bool Job::is_proved() {
    const std::lock_guard lock(mutex_);
    if (has_ended() && failure_) std::rethrow_exception(failure_);
    return result_.has_value();
}

std::shared_ptr<const Link> Job::link_to_watch() {
    const std::lock_guard lock(mutex_);
    if (home_ || !patience_.has_run_out()) return home_;
    throw StatusError(MILLRACE_RETRY,
                      fmt::format("the coordinator stopped, and was not back within {} s. Job {} is not "
                                  "lost: wait for it again once the cluster is back",
                                  client::max_absence.count(), id_));
}

void Job::wait(const Deadline& deadline) {
    while (!is_proved()) {
        if (const auto link = link_to_watch()) {
            deadline.wait({link->descriptor(), ended_.get()}, "job " + id_);
        } else {
            deadline.pause("job " + id_);
        }
    }
}

void Job::cancel() {
    if (const std::lock_guard lock(mutex_); has_ended()) return;
    try {
        const Deadline deadline = cluster_->request_deadline();
        client::Client(cluster_->address, deadline.hooks()).cancel(id_);
    } catch (const Error&) {
        if (const std::lock_guard lock(mutex_); !has_ended()) throw;
    }
}

const std::string& Job::result(int kind) {
    const std::lock_guard lock(mutex_);
    if (!has_ended()) fail(Fault::input, "job {} has not ended. Call millrace_wait first", id_);
    if (kind == MILLRACE_RESULT_LOG || texts_.contains(kind)) return texts_[kind];
    if (failure_) std::rethrow_exception(failure_);
    return texts_.emplace(kind, result_text(*result_, kind)).first->second;
}

Link Job::begin_or_resume_lease(std::size_t partition, VectorForm form) {
    if (partition >= produced_partitions_) {
        fail(Fault::input, "job {} has {} partitions to produce, so none is number {}", id_, produced_partitions_,
             partition);
    }
    const std::lock_guard lock(mutex_);
    if (const auto earlier = lease_requests_.find(partition); earlier != lease_requests_.end()) {
        LeaseRequest& request = earlier->second;
        if (!request.link) fail(Fault::input, "partition {} of job {} has been leased already", partition, id_);
        if (request.form != form)
            fail(Fault::input, "partition {} was first asked for with other `vectors`", partition);
        return std::move(*std::exchange(request.link, std::nullopt));
    }
    Link link(cluster_->address);
    link.send(AskLease{id_, static_cast<std::uint32_t>(partition), form});
    lease_requests_[partition].form = form;
    return link;
}

Job::Grant Job::lease(std::size_t partition, VectorForm form, const Deadline& deadline) {
    is_proved();
    Link link = begin_or_resume_lease(partition, form);
    try {
        for (;;) {
            if (auto reply = link.try_receive()) return {std::move(link), Link::as<Leased>(std::move(*reply))};
            is_proved();
            deadline.wait({link.descriptor(), home_->descriptor(), ended_.get()}, "a lease");
        }
    } catch (const StatusError& error) {
        // Closing the link would lose the place in the queue, or fail the job if the lease was on its way.
        const std::lock_guard lock(mutex_);
        if (error.status() == MILLRACE_TIMEOUT && !result_ && !failure_)
            lease_requests_[partition].link = std::move(link);
        throw;
    } catch (const Error&) {
        explain_current_error();
    }
}

void Job::explain_current_error() {
    is_proved();
    throw;
}

millrace_status millrace_submit(millrace_circuit* circuit, const millrace_input* witnesses, size_t partitions,
                                const millrace_job_options* options, millrace_job** job) {
    return guarded([&] {
        auto& handle = cleared(job, "job");
        const auto chosen = read_options(options);
        client::Submission submission{.options = read_job_options(circuit, partitions, chosen)};
        submission.circuit = circuit->status.name;
        for (std::size_t index = 0; index < partitions; ++index)
            submission.inputs.push_back(
                read_input(required(witnesses, "witnesses") + index, fmt::format("witness {}", index)));
        Submit request = submission.request(chosen.in_memory == 0);
        request.in_memory = chosen.in_memory != 0;
        handle = new millrace_job{std::make_shared<Job>(*circuit, request, submission.files(), 0)};
    });
}

millrace_status millrace_produce(millrace_circuit* circuit, size_t partitions, const millrace_job_options* options,
                                 millrace_job** job) {
    return guarded([&] {
        auto& handle = cleared(job, "job");
        const auto chosen = read_options(options);
        if (chosen.idempotency_key != nullptr) fail(Fault::input, "a producer's job takes no `idempotency_key`");
        const client::SubmitOptions wishes = read_job_options(circuit, partitions, chosen);
        const Produce request = wishes.for_producer(circuit->status.name, partitions);
        handle =
            new millrace_job{std::make_shared<Job>(*circuit, request, std::vector<SharedDescriptor>(), partitions)};
    });
}

const char* millrace_job_id(const millrace_job* job) { return job != nullptr ? job->job->id().c_str() : ""; }

millrace_status millrace_wait(millrace_job* job, int64_t timeout_ms) {
    return guarded([&] { required(job, "job")->job->wait(Deadline(timeout_ms)); });
}

millrace_status millrace_cancel(millrace_job* job) {
    return guarded([&] { required(job, "job")->job->cancel(); });
}

millrace_status millrace_result(millrace_job* job, int kind, const char** bytes, size_t* size_bytes) {
    return guarded([&] {
        auto& start = cleared(bytes, "bytes");
        const std::string& text = required(job, "job")->job->result(read_choice(kind, MILLRACE_RESULT_GNARK, "kind"));
        start = text.c_str();
        if (size_bytes != nullptr) *size_bytes = text.size();
    });
}

void millrace_job_free(millrace_job* job) { delete job; }

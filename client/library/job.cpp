#include "client/library/job.hpp"

#include <sys/eventfd.h>

#include "client/library/arguments.hpp"
#include "client/library/result_text.hpp"
#include "client/library/scalar_reader.hpp"

using namespace millrace;
using namespace millrace::library;
using namespace millrace::protocol;

namespace {

/// Only its wording tells a cancelled job's failure from others, whoever cancelled it.
std::exception_ptr current_error_of(const std::string& job) {
    try {
        throw;
    } catch (const Error& error) {
        if (error.what() != fmt::format("job {} was cancelled", job)) return std::current_exception();
        return std::make_exception_ptr(StatusError(MILLRACE_CANCELLED, error.what()));
    } catch (...) {
        return std::current_exception();
    }
}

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

/// What `Submit` and `Produce` have in common.
template <class Message>
Message job_request(const millrace_circuit* circuit, std::size_t partitions, const millrace_job_options& options) {
    const CircuitStatus& status = required(circuit, "circuit")->status;
    if (partitions == 0 || partitions > max_partitions) {
        fail(Fault::input, "a job has from 1 to {} partitions, not {}", max_partitions, partitions);
    }
    return {.circuit = status.name,
            .priority = read_priority(options.priority),
            .deadline_ms = options.deadline_ms != 0 ? std::optional(options.deadline_ms) : std::nullopt,
            .blindings = read_blindings(options, partitions, status.curve)};
}

}  // namespace

Job::Job(const millrace_circuit& circuit, const Request& request, std::vector<SharedDescriptor> files,
         std::size_t produced_partitions)
    : cluster_(circuit.cluster),
      circuit_(circuit.status),
      produced_partitions_(produced_partitions),
      ended_(::eventfd(0, EFD_CLOEXEC)),
      home_(cluster_->address) {
    if (!ended_) fail_with_errno(Fault::system, "create", "an event");
    try {
        id_ = home_.call<Accepted>(request, std::move(files), cluster_->request_deadline()).job;
    } catch (const Error& error) {
        if (error.fault() != Fault::input) circuit.origin.check_alive();
        throw;
    }
    home_.send(AwaitJob{id_});
}

bool Job::has_ended() {
    if (result_ || failure_) return true;
    try {
        while (!result_) {
            auto reply = home_.try_receive();
            if (!reply) return false;
            if (auto* log = std::get_if<JobLog>(&*reply)) {
                texts_[MILLRACE_RESULT_LOG] += log->text;
            } else {
                result_ = Link::as<JobResult>(std::move(*reply));
            }
        }
    } catch (...) {
        failure_ = current_error_of(id_);
    }
    ::eventfd_write(ended_.get(), 1);
    return true;
}

bool Job::is_proved() {
    const std::lock_guard lock(mutex_);
    if (has_ended() && failure_) std::rethrow_exception(failure_);
    return result_.has_value();
}

void Job::wait(const Deadline& deadline) {
    while (!is_proved()) deadline.wait({home_.descriptor(), ended_.get()}, "job " + id_);
}

void Job::cancel() {
    if (const std::lock_guard lock(mutex_); has_ended()) return;
    try {
        cluster_->call<Done>(Cancel{id_});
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
            deadline.wait({link.descriptor(), home_.descriptor(), ended_.get()}, "a lease");
        }
    } catch (const StatusError& error) {
        // Closing the link would lose the place in the queue, or fail the job if the lease was on its way.
        const std::lock_guard lock(mutex_);
        if (error.status() == MILLRACE_TIMEOUT) lease_requests_[partition].link = std::move(link);
        throw;
    } catch (const Error&) {
        explain_current_error();
    }
}

void Job::explain_current_error() {
    is_proved();
    std::rethrow_exception(current_error_of(id_));
}

millrace_status millrace_submit(millrace_circuit* circuit, const millrace_input* witnesses, size_t partitions,
                                const millrace_job_options* options, millrace_job** job) {
    return guarded([&] {
        auto& handle = cleared(job, "job");
        const auto chosen = read_options(options);
        auto request = job_request<Submit>(circuit, partitions, chosen);
        if (chosen.idempotency_key != nullptr) request.idempotency_key = chosen.idempotency_key;
        std::vector<SharedDescriptor> files;
        for (std::size_t index = 0; index < partitions; ++index) {
            auto input = read_input(required(witnesses, "witnesses") + index, fmt::format("witness {}", index));
            request.witness_names.push_back(std::move(input.name));
            files.push_back(std::move(input.file));
        }
        handle = new millrace_job{std::make_shared<Job>(*circuit, request, std::move(files), 0)};
    });
}

millrace_status millrace_produce(millrace_circuit* circuit, size_t partitions, const millrace_job_options* options,
                                 millrace_job** job) {
    return guarded([&] {
        auto& handle = cleared(job, "job");
        const auto chosen = read_options(options);
        if (chosen.idempotency_key != nullptr) fail(Fault::input, "a producer's job takes no `idempotency_key`");
        auto request = job_request<Produce>(circuit, partitions, chosen);
        request.partitions = partitions;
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
        const std::string& text = required(job, "job")->job->result(read_choice(kind, MILLRACE_RESULT_LOG, "kind"));
        start = text.c_str();
        if (size_bytes != nullptr) *size_bytes = text.size();
    });
}

void millrace_job_free(millrace_job* job) { delete job; }

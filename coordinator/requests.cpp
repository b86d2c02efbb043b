// The coordinator's answers to its clients.
#include <unistd.h>

#include <algorithm>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/random_bytes.hpp"
#include "common/protocol/codec.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

constexpr std::size_t max_name_bytes = 128, max_idempotency_key_bytes = 1024;

void check_circuit_name(const std::string& name) {
    if (name.empty() || name.size() > max_name_bytes || printable(name) != name ||
        name.find_first_of(" /") != name.npos) {
        fail(Fault::input, "'{}' cannot name a circuit. Use 1 to {} bytes, with no space, slash or control character",
             printable(name.substr(0, max_name_bytes + 1)), max_name_bytes);
    }
}

void check_submission(const Submit& request, std::size_t files) {
    if (files == 0 || files > max_partitions) {
        fail(Fault::input, "a job has 1 to {} partitions, not {}", max_partitions, files);
    }
    if (files != request.witness_names.size() || request.priority > Priority::critical ||
        request.deadline_ms > max_deadline_ms) {
        fail(Fault::input, "a malformed request to submit a job");
    }
    if (const auto& key = request.idempotency_key; key && (key->empty() || key->size() > max_idempotency_key_bytes)) {
        fail(Fault::input, "--id takes 1 to {} bytes, not {}", max_idempotency_key_bytes, key->size());
    }
}

/// Runs one step of a request, and answers with its error if it has one.
void answering_errors(const Responder& respond, const std::function<void()>& step) {
    try {
        step();
    } catch (const std::exception&) {
        respond(Failure::current("serving a request"));
    }
}

}  // namespace

void Coordinator::accept_connections() {
    try {
        while (Descriptor socket = accept_from(listener_)) {
            const auto connection = std::make_shared<Connection>(loop_, std::move(socket));
            // An abstract socket has no permissions to keep other users out.
            if (address_.is_private() && connection->peer().uid != ::geteuid()) continue;
            clients_.insert(connection);
            Connection* const own = connection.get();
            connection->serve({[this, own](Frame frame) { on_request(own->shared_from_this(), std::move(frame)); },
                               [this, own] { clients_.erase(own->shared_from_this()); }});
        }
        listener_watch_.when_readable([this] { accept_connections(); });
    } catch (const std::exception& error) {
        // Out of descriptors, most likely. Those who wait stay in the backlog until some are free.
        log_warning("{}", error.what());
        loop_.after(std::chrono::seconds(1), [this] { accept_connections(); });
    }
}

void Coordinator::on_request(const std::shared_ptr<Connection>& connection, Frame frame) {
    const auto request = decode<Request>(frame.bytes);
    const Call call{connection, Responder(connection), connection->peer().uid,
                    std::make_shared<std::vector<Descriptor>>(std::move(frame.descriptors))};
    answering_errors(call.respond, [&] { std::visit([&](const auto& kind) { serve(kind, call); }, request); });
}

/// Runs a request's slow part off the event loop, then the rest, which it returns, on it. A private cluster neither
/// hashes nor copies, so there nothing is slow.
void Coordinator::prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part) {
    if (address_.is_private()) return slow_part()();
    loop_.in_background([respond, slow_part]() -> EventLoop::Callback {
        try {
            return [respond, rest = slow_part()] { answering_errors(respond, rest); };
        } catch (const std::exception&) {
            return [respond, failure = Failure::current("reading a client's files")] { respond(failure); };
        }
    });
}

void Coordinator::serve(const AddCircuit& request, const Call& call) {
    check_circuit_name(request.name);
    if (request.priority > Priority::critical) fail(Fault::input, "a malformed request to add a circuit");
    prepare(call.respond, [this, request, respond = call.respond, descriptors = call.files] {
        const CircuitFiles files = CircuitFiles::inspect(request, *descriptors, !address_.is_private());
        return [this, request, respond, files] { add_circuit(request, files, respond); };
    });
}

void Coordinator::add_circuit(const AddCircuit& request, const CircuitFiles& files, const Responder& respond) {
    Priority priority = request.priority.value_or(Priority::normal);
    if (CircuitRecord* old = circuits_.find(request.name)) {
        priority = request.priority.value_or(old->priority);
        const bool same_key = !files.key_sha256.empty() && old->files.key_sha256 == files.key_sha256;
        const bool stale = old->obstacle() || (old->files.r1cs && old->files.r1cs->rewritten());
        if (!same_key && !stale) {
            fail(Fault::job, "circuit '{}' already exists, with another key. Remove it first, or choose another name",
                 request.name);
        }
        if (!stale && (!files.r1cs || old->files.r1cs_sha256 == files.r1cs_sha256)) {
            set_priority(*old, priority);
            return old->ready || !request.await_load ? respond(Done{}) : old->waiters.push_back(respond);
        }
        remove_circuit(*old);
    }
    CircuitRecord& circuit = circuits_.add(request.name, files);
    log_info("circuit '{}' is loading from {}", circuit.name, files.key.name());
    if (request.await_load) {
        circuit.waiters.push_back(respond);
    } else {
        respond(Done{});
    }
    const CircuitId id = circuit.id;
    feed(CircuitAdded{id, files.needs(settings_), files.key.name(),
                      files.r1cs ? std::optional(files.r1cs->name()) : std::nullopt});
    if (CircuitRecord* added = circuits_.find(id)) set_priority(*added, priority);
}

void Coordinator::set_priority(CircuitRecord& circuit, Priority priority) {
    circuit.priority = priority;
    if (priority == Priority::critical) feed(CriticalWorkExpected{circuit.id});
}

void Coordinator::serve(const RemoveCircuit& request, const Call& call) {
    remove_circuit(circuits_.at(request.name));
    log_info("circuit '{}' is removed", request.name);
    call.respond(Done{});
}

void Coordinator::serve(const Submit& request, const Call& call) {
    check_submission(request, call.files->size());
    const CircuitRecord& circuit = circuits_.at(request.circuit);
    if (const auto obstacle = circuit.obstacle()) obstacle->raise();

    const auto copy_folder = address_.is_private() ? std::nullopt : std::optional(address_.socket_folder());
    prepare(call.respond,
            [this, request, copy_folder, respond = call.respond, user = call.user, descriptors = call.files,
             id = circuit.id, files = circuit.files, arrival = std::chrono::steady_clock::now()] {
                const JobInputs inputs = take_witnesses(request, *descriptors, files, copy_folder);
                return [this, request, respond, user, id, inputs, arrival] {
                    respond(Accepted{jobs_.public_id(add_job(request, id, user, inputs, arrival))});
                };
            });
}

JobId Coordinator::add_job(const Submit& request, CircuitId circuit, UserId user, const JobInputs& inputs,
                           Instant arrival) {
    if (const JobRecord* same = request.idempotency_key ? jobs_.find_by_key(user, *request.idempotency_key) : nullptr) {
        if (same->content_sha256 == inputs.content_sha256) return same->id;
        fail(Fault::job, "the id '{}' already belongs to job {}, which has other content. Choose another id",
             printable(*request.idempotency_key), jobs_.public_id(same->id));
    }
    if (circuits_.at(request.circuit).id != circuit) {
        fail(Fault::job, "circuit '{}' was replaced just now. Submit the job again", request.circuit);
    }
    // The other half of the descriptors is for segments, circuits and connections.
    if (const std::uint64_t limit = open_file_limit() / 2; jobs_.open_witnesses() + inputs.witnesses.size() > limit) {
        fail(Fault::job,
             "the queue has room for {} partitions and holds {}. Submit the job later, or raise the cluster's limit on "
             "open files (ulimit -Hn)",
             limit, jobs_.open_witnesses());
    }

    JobSubmitted event{
        .circuit = circuit, .user = user, .priority = request.priority.value_or(circuits_.at(circuit).priority)};
    if (request.deadline_ms) event.deadline = arrival + std::chrono::milliseconds(*request.deadline_ms);
    for (const std::string& name : inputs.names) {
        event.partitions.push_back({name, {Blinding::Kind::random, random_value<Scalar>(), random_value<Scalar>()}});
    }
    const JobId id = jobs_.add({.user = user,
                                .idempotency_key = request.idempotency_key,
                                .content_sha256 = inputs.content_sha256,
                                .witnesses = inputs.witnesses});
    event.job = id;
    mark("JOB_SUBMIT", id,
         fmt::format("partitions={},priority={},circuit={}", event.partitions.size(),
                     priority_names.at(static_cast<std::size_t>(event.priority)), circuit));
    feed(std::move(event));
    return id;
}

void Coordinator::serve(const AwaitJob& request, const Call& call) {
    JobRecord& job = jobs_.at(request.job, call.user);
    if (job.outcome) return call.respond(*job.outcome);
    std::erase_if(job.waiters, [](const Responder& waiter) { return waiter.abandoned(); });
    job.waiters.push_back(call.respond);
}

void Coordinator::serve(const AskProgress& request, const Call& call) {
    const JobRecord& job = jobs_.at(request.job, call.user);
    call.respond(job.outcome ? Progress{.stage = "finished"} : scheduler_.progress(job.id));
}

void Coordinator::serve(const AskStatus&, const Call& call) {
    const Instant now = std::chrono::steady_clock::now();
    Status status{.coordinator_pid = ::getpid(),
                  .coordinator_version = MILLRACE_VERSION,
                  .devices = scheduler_.devices(now),
                  .circuits = circuits_.status(),
                  .load = scheduler_.load(),
                  .nodes = scheduler_.nodes()};
    for (const auto& [worker, pid] : workers_.pids()) {
        status.workers.emplace_back(scheduler_.worker_status(worker, now)).pid = pid;
    }
    call.respond(std::move(status));
}

void Coordinator::serve(const AskTimeline&, const Call& call) { call.respond(TimelineText{recent_marks_.text()}); }

void Coordinator::serve(const Enlist& request, const Call& call) {
    workers_.enlist(call.connection, request.role);
    clients_.erase(call.connection);
}

}  // namespace millrace::coordinator

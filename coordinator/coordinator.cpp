#include "coordinator/coordinator.hpp"

#include "common/base/log.hpp"
#include "common/os/random_bytes.hpp"
#include "common/timeline/mark.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

/// The circuit whose files the report says were read, or could not be.
std::optional<CircuitId> circuit_read_by(const Report& report) {
    if (const auto* built = std::get_if<MatricesBuilt>(&report)) return built->circuit;
    if (const auto* loaded = std::get_if<KeyLoaded>(&report)) return loaded->circuit;
    if (const auto* refused = std::get_if<CircuitRefused>(&report)) return refused->circuit;
    return std::nullopt;
}

}  // namespace

Coordinator::Coordinator(EventLoop& loop, Address address, const Settings& settings, Descriptor requests_listener,
                         Descriptor orders_listener)
    : loop_(loop),
      address_(std::move(address)),
      settings_(settings),
      epoch_(random_value<Epoch>()),
      scheduler_(settings),
      jobs_(epoch_, {}),
      workers_(loop, std::move(orders_listener), epoch_, settings.segment_bytes,
               {.on_enlisted =
                    [this](WorkerId worker, Role role) {
                        feed(WorkerEnlisted{worker, role});
                    },
                .on_report =
                    [this](WorkerId worker, Report report, std::vector<Descriptor> files) {
                        on_report(worker, std::move(report), std::move(files));
                    },
                .on_exited =
                    [this](WorkerId worker) {
                        courier_.forget_worker(worker);
                        feed(WorkerExited{worker});
                    }}),
      courier_(workers_, circuits_, jobs_, settings_, folder()),
      listener_(std::move(requests_listener)),
      listener_watch_(loop, listener_.get()) {
    mark("CLUSTER_START", std::nullopt, "");
    accept_connections();
}

/// Where large files go that need not be in memory. A private cluster has no such place.
std::optional<std::filesystem::path> Coordinator::folder() const {
    return address_.is_private() ? std::nullopt : std::optional(address_.socket_folder());
}

void Coordinator::feed(Event event) {
    events_.push_back(std::move(event));
    if (events_.size() > 1) return;  // A call further up is working through them.
    try {
        for (; !events_.empty(); events_.pop_front()) {
            for (const Command& command : scheduler_.on(events_.front(), std::chrono::steady_clock::now())) {
                std::visit([this](const auto& alternative) { this->execute(alternative); }, command);
            }
        }
    } catch (...) {
        // With commands half carried out, jobs would wait for ever. A restart at least tells their clients.
        log_line(LogLevel::error, Failure::current("scheduling").message);
        std::_Exit(EXIT_FAILURE);
    }
}

void Coordinator::on_report(WorkerId worker, Report report, std::vector<Descriptor> descriptors) {
    if (auto* marked = std::get_if<Marked>(&report)) {
        for (std::string& line : marked->lines) recent_marks_.add(std::move(line));
        return;
    }
    if (auto* logged = std::get_if<Logged>(&report)) {
        if (JobRecord* job = jobs_.find_unfinished(logged->task.job))
            job->logs[logged->task.partition] = std::move(logged->text);
        return;
    }
    if (const auto* preparing = std::get_if<Preparing>(&report)) {
        CircuitRecord* circuit = circuits_.find(preparing->circuit);
        if (circuit == nullptr) return;
        for (const auto& respond : circuit->waiters) respond(Progress{.stage = preparing->stage});
        circuit->stage = preparing->stage;
        return;
    }
    if (const auto id = circuit_read_by(report)) {
        CircuitRecord* circuit = circuits_.find(*id);
        if (circuit == nullptr) return;
        // Whatever the worker made of a key that changed, it was not the key that was added.
        if (circuit->files.key.rewritten()) {
            report = CircuitRefused{*id, circuit->changed(circuit->files.key)};
        } else if (std::holds_alternative<MatricesBuilt>(report)) {
            circuit->stage.clear();
            if (!descriptors.empty()) circuit->matrices = share(std::move(descriptors[0]));
            if (descriptors.size() > 1) circuit->densities = share(std::move(descriptors[1]));
        }
    }
    feed(WorkerReported{worker, std::move(report)});
}

void Coordinator::execute(const SendOrder& command) {
    if (auto refusal = courier_.deliver(command.worker, command.order)) {
        feed(WorkerReported{command.worker, std::move(*refusal)});
    }
}

void Coordinator::execute(const DestroySegments& command) { courier_.destroy_segments(command.segments); }

void Coordinator::execute(const DestroyCopy& command) { courier_.destroy_copy(command.copy); }

void Coordinator::execute(const CircuitReady& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.ready = true;
    log_info("circuit '{}' is ready", circuit.name);
    for (const auto& respond : std::exchange(circuit.waiters, {})) respond(Done{});
}

void Coordinator::execute(const CircuitFailed& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.failure = command.failure;
    log_info("circuit '{}' failed: {}", circuit.name, command.failure.message);
    // A `circuit add` that fails leaves nothing behind.
    if (circuit.waiters.empty()) return;
    for (const auto& respond : std::exchange(circuit.waiters, {})) respond(command.failure);
    remove_circuit(circuit);
}

void Coordinator::execute(const CircuitDropped& command) {
    courier_.drop_circuit(command.circuit);
    circuits_.erase(command.circuit);
}

void Coordinator::execute(const JobEnded& command) {
    CircuitRecord& circuit = circuits_.at(jobs_.at(command.job).circuit);
    JobOutcome outcome = command.outcome;
    if (const auto* failure = std::get_if<Failure>(&outcome)) {
        // What is wrong with an input.json may quote it.
        const bool may_quote = circuit.files.source && (failure->fault == Fault::input || failure->fault == Fault::job);
        log_info("job {} failed: {}", jobs_.public_id(command.job),
                 may_quote ? "its result says why" : failure->message);
        refuse_leases(command.job, *failure);
        if (circuit.densities && circuit.densities_state == CircuitRecord::Densities::untried)
            circuit.densities_state = CircuitRecord::Densities::doubted;
    } else {
        std::get<JobResult>(outcome).key_format = circuit.files.header.format;
        circuit.densities_state = CircuitRecord::Densities::confirmed;
        log_info("job {} is proved", jobs_.public_id(command.job));
    }
    if (command.late_ms > 0) {
        log_warning("job {} ended {:.1f} s after its deadline", jobs_.public_id(command.job), command.late_ms / 1000);
    }
    mark("JOB_END", command.job,
         std::holds_alternative<Failure>(command.outcome) ? "outcome=failed" : "outcome=proved");
    jobs_.end(command.job, outcome);
}

void Coordinator::execute(const Warn& command) { log_warning("{}", command.message); }

void Coordinator::execute(const Mark& command) {
    if (!command.task) return mark(command.event, std::nullopt, command.details);
    mark(command.event, command.task->job,
         fmt::format("partition={},attempt={}{}{}", command.task->partition, command.task->attempt,
                     command.details.empty() ? "" : ",", command.details));
}

void Coordinator::mark(std::string_view event, std::optional<JobId> job, const std::string& details) {
    if (settings_.timeline) recent_marks_.add(timeline::mark(event, job ? jobs_.public_id(*job) : "-", details));
}

/// The record may be gone when this returns.
void Coordinator::remove_circuit(CircuitRecord& circuit) {
    for (const auto& respond : std::exchange(circuit.waiters, {})) {
        respond(Failure{Fault::job, fmt::format("circuit '{}' was removed while it loaded", circuit.name)});
    }
    circuits_.unname(circuit);
    feed(CircuitRemoved{circuit.id});
}

}  // namespace millrace::coordinator

#include "coordinator/workers/workers.hpp"

#include "common/base/log.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

/// The circuit whose files the report says were read, or could not be.
std::optional<CircuitId> circuit_read_by(const Report& report) {
    if (const auto* built = std::get_if<MatricesBuilt>(&report)) return built->circuit;
    if (const auto* loaded = std::get_if<KeyLoaded>(&report)) return loaded->circuit;
    if (const auto* refused = std::get_if<CircuitRefused>(&report)) return refused->circuit;
    return std::nullopt;
}

}  // namespace

Workers::Workers(Host& host, SchedulerDriver& driver, CircuitTable& circuits, JobTable& jobs, Descriptor listener)
    : host_(host),
      driver_(driver),
      circuits_(circuits),
      jobs_(jobs),
      hub_(host.loop, std::move(listener), host.epoch, host.settings.segment_bytes,
           {std::bind_front(&Workers::on_enlisted, this), std::bind_front(&Workers::on_report, this),
            std::bind_front(&Workers::on_exited, this)}) {}

void Workers::on_enlisted(WorkerId worker, Role role) {
    if (const auto vacancy = vacancies_.find(role); vacancy != vacancies_.end()) {
        vacancies_.erase(vacancy);
        host_.record(ClusterEvent::Kind::change,
                     fmt::format("a {} worker has restarted, as pid {}", role_name(role), hub_.pids().at(worker)));
    }
    driver_.feed(WorkerEnlisted{worker, role});
}

void Workers::on_exited(WorkerId worker, pid_t pid) {
    const WorkerStatus last = driver_.scheduler().worker_status(worker, std::chrono::steady_clock::now());
    const std::string who = fmt::format("the {} worker {}", role_name(last.role), pid);
    if (last.state == "exiting") {
        log_info("{} has exited", who);
    } else if (host_.state) {
        vacancies_.insert(last.role);
        host_.record(ClusterEvent::Kind::death, fmt::format("{} died, with {} partition{} in hand", who,
                                                            last.partitions, last.partitions == 1 ? "" : "s"));
    }
    sender_.forget_worker(worker);
    derivations_.forget_worker(worker);
    driver_.feed(WorkerExited{worker});
}

std::vector<WorkerStatus> Workers::statuses() const {
    std::vector<WorkerStatus> all;
    for (const auto& [worker, pid] : hub_.pids())
        all.emplace_back(driver_.scheduler().worker_status(worker, std::chrono::steady_clock::now())).pid = pid;
    return all;
}

void Workers::serve(const Enlist& request, const Call& call) {
    hub_.enlist(call.respond.connection()->shared_from_this(), request.role,
                call.files->empty() ? Descriptor() : std::move(call.files->front()));
}

void Workers::set_drained(pid_t pid, bool drained) {
    for (const auto& [worker, its_pid] : hub_.pids()) {
        if (its_pid != pid) continue;
        driver_.feed(WorkerDrained{worker, drained});
        const std::string device = driver_.scheduler().worker_status(worker, std::chrono::steady_clock::now()).device;
        if (!drained && !device.empty()) driver_.feed(QuarantinesLifted{device});
        return;
    }
    fail(Fault::job, "no worker has pid {}. `millrace status` lists them", pid);
}

void Workers::tick() {
    for (const auto& [worker, pid] : hub_.count_silent_seconds(host_.config.stall_timeout_s)) {
        if (!driver_.scheduler().is_awaited(worker)) continue;
        host_.record(ClusterEvent::Kind::fault,
                     fmt::format("worker {} has been stopped or hung for {} s, so it is killed", pid,
                                 host_.config.stall_timeout_s));
        hub_.kill(worker);
    }
}

void Workers::on_report(WorkerId worker, Report report, std::vector<Descriptor> descriptors) {
    if (derivations_.take(worker, report)) return;
    if (auto* marked = std::get_if<Marked>(&report)) {
        for (std::string& line : marked->lines) host_.marks.add(std::move(line));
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
            auto next = descriptors.begin();
            if (next != descriptors.end() && !circuit->files.filecoin) circuit->matrices = share(std::move(*next++));
            if (next != descriptors.end()) circuit->densities = share(std::move(*next));
        }
    }
    driver_.feed(WorkerReported{worker, std::move(report)});
}

}  // namespace millrace::coordinator

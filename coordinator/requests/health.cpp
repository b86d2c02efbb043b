#include "coordinator/requests/health.hpp"

#include <fmt/format.h>
#include <algorithm>

#include "common/base/printable.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;
using Problems = std::vector<Problem>;

/// One death is an event. So many in this time are a problem, even while the process is up between them.
constexpr std::ptrdiff_t worrying_deaths = 3;
constexpr std::int64_t worrying_minutes = 5;

void judge_workers(const Status& status, Role role, unsigned planned, Problems& problems) {
    std::size_t serving = 0, all = 0;
    std::vector<std::string> others;
    for (const WorkerStatus& worker : status.workers) {
        if (worker.role != role) continue;
        ++all;
        serving += worker.takes_work() ? 1 : 0;
        if (!worker.takes_work()) others.push_back(fmt::format("pid {} is {}", worker.pid, worker.state));
    }
    if (all < planned) others.push_back(fmt::format("{} of {} not running", planned - all, planned));
    const std::string detail = fmt::to_string(fmt::join(others, ", "));
    if (serving == 0) {
        problems.push_back({true, fmt::format("no {} worker takes work", role_name(role)), detail});
    } else if (!others.empty()) {
        problems.push_back({false, fmt::format("not every {} worker takes work", role_name(role)), detail});
    }
}

void judge_farm(const FarmStatus& farm, Problems& problems) {
    if (!farm.answers()) return problems.push_back({true, "the farm's database does not answer", farm.error});
    for (const HostStatus& host : farm.hosts) {
        if (host.state == "lost") problems.push_back({false, "a host of the farm is lost", printable(host.name)});
    }
}

void judge_deaths(const Status& status, std::int64_t now_ms, Problems& problems) {
    const auto deaths = std::count_if(status.events.begin(), status.events.end(), [&](const ClusterEvent& event) {
        return event.kind == ClusterEvent::Kind::death && now_ms - event.time_ms < worrying_minutes * 60'000;
    });
    if (deaths >= worrying_deaths)
        problems.push_back({false, "processes keep dying",
                            fmt::format("at least {} in the last {} minutes", deaths, worrying_minutes)});
}

}  // namespace

Problems find_problems(const Status& status, const HealthFacts& facts) {
    Problems problems;
    if (status.state != "serving") problems.push_back({true, "the cluster takes no new jobs", "it is " + status.state});
    if (!status.store_error.empty()) problems.push_back({true, "the store cannot be written", status.store_error});
    if (status.farm) judge_farm(*status.farm, problems);
    judge_workers(status, Role::gpu, facts.gpu_workers, problems);
    judge_workers(status, Role::synth, facts.synth_workers, problems);
    for (const DeviceStatus& device : status.devices) {
        if (device.quarantined)
            problems.push_back(
                {false, "a device is quarantined", fmt::format("{}: {}", device.device, device.last_fault)});
    }
    judge_deaths(status, facts.now_ms, problems);
    if (!status.waiting_for.empty()) problems.push_back({false, "jobs are waiting", status.waiting_for});
    for (const CircuitStatus& circuit : status.circuits) {
        if (circuit.state == "failed")
            problems.push_back({false, "a circuit has failed", fmt::format("{}: {}", circuit.name, circuit.error)});
    }
    for (const auto& [name, error] : facts.circuit_errors)
        problems.push_back({false, "a declared circuit did not load", fmt::format("{}: {}", name, error)});
    if (!facts.config_error.empty())
        problems.push_back({false, "the configuration file was refused", facts.config_error});
    std::stable_partition(problems.begin(), problems.end(), [](const Problem& problem) { return problem.is_fatal; });
    return problems;
}

}  // namespace millrace::coordinator

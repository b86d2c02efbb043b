// What a host tells a farm about the work that it could take.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

std::optional<Hunger> Scheduler::hunger_for(CircuitId id) const {
    // Below this, the way to the database and back would keep a device waiting.
    constexpr double quick_ms = 20;
    const Circuit& circuit = circuits_.at(id);
    for (const Priority priority : {Priority::low, Priority::normal, Priority::high, Priority::critical}) {
        const Turn last{priority, Instant::max(), std::numeric_limits<JobId>::max()};
        if (!circuit.queue.empty() && *circuit.queue.begin() < last) continue;
        std::size_t partitions = 0;
        for (const Supply& supply : supplies(circuit, last)) {
            if (!supply.due || supply.devices.empty()) continue;
            // One for each device at a time, so that hosts take turns at a job's partitions.
            const double ms = circuit.device_ms(supply.node);
            const std::size_t room = supply.depth + 1 - std::min(supply.depth, supply.partitions);
            partitions += ms > 0 && ms < quick_ms ? room : supply.devices.size();
        }
        if (partitions > 0) return Hunger{priority, static_cast<std::uint32_t>(partitions)};
    }
    return std::nullopt;
}

std::vector<std::string> Scheduler::serving_devices() const {
    std::map<std::string, std::string> by_device;
    for (const auto& [id, worker] : workers_) {
        if (can_prove(worker) && worker.takes_work()) by_device[worker.traits.device] = worker.traits.description;
    }
    std::vector<std::string> descriptions;
    descriptions.reserve(by_device.size());
    for (const auto& [device, description] : by_device) descriptions.push_back(description);
    return descriptions;
}

bool Scheduler::has_both_roles() const {
    const auto any_worker = [this](const auto& fits) {
        return std::any_of(workers_.begin(), workers_.end(),
                           [&](const auto& entry) { return entry.second.takes_work() && fits(entry.second); });
    };
    return any_worker([](const Worker& worker) { return worker.role == Role::synth; }) &&
           any_worker([this](const Worker& worker) { return can_prove(worker); });
}

}  // namespace millrace::scheduler

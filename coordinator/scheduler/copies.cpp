// What devices stream from the host: one copy of a part for each node. The first worker to ask fills it while the
// others wait. It outlives its holders, so that a restarted worker finds it ready.
#include <algorithm>
#include <utility>

#include "common/base/units.hpp"
#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::handle(WorkerId id, Worker& worker, const WantCopy& report) {
    if (worker.role != Role::gpu) return;
    if (!worker.holdings.contains(report.copy.circuit)) return refuse_unloaded_copy(id, report.copy);
    Copy& copy = state_.copies[report.copy];
    if (copy.filled || !copy.holders.contains(id)) copy.waiters.insert(id);
}

/// A worker changes the form of a key without being told to, so the circuit may go while it loads.
void Scheduler::refuse_unloaded_copy(WorkerId worker, const CopyId& copy) {
    send(worker, RefuseCopy{copy, {Fault::shortage, "the circuit has been unloaded"}});
}

void Scheduler::handle(WorkerId id, Worker&, const CopyFilled& report) {
    const auto found = state_.copies.find(report.copy);
    if (found != state_.copies.end() && found->second.holders.contains(id)) found->second.filled = true;
}

void Scheduler::handle(WorkerId id, Worker&, const CopyReleased& report) {
    if (const auto found = state_.copies.find(report.copy); found != state_.copies.end())
        found->second.holders.erase(id);
}

/// Answers the workers that can be answered. False if some must wait for leases to end.
bool Scheduler::serve_copies() {
    bool has_room = true;
    for (auto& [id, copy] : state_.copies) {
        if (!copy.filled && copy.holders.empty()) destroy_copy(id, copy);
        std::erase_if(copy.waiters,
                      [this](WorkerId worker) { return state_.workers.at(worker).state != Worker::State::serving; });
        if (!copy.reserved && !copy.waiters.empty()) has_room &= reserve_copy(id, copy);
        while (copy.reserved && !copy.waiters.empty() && (copy.filled || copy.holders.empty())) {
            const WorkerId worker = copy.waiters.extract(copy.waiters.begin()).value();
            copy.holders.insert(worker);
            send(worker, OpenCopy{id, !copy.filled});
        }
    }
    std::erase_if(state_.copies,
                  [](const auto& entry) { return !entry.second.reserved && entry.second.waiters.empty(); });
    return has_room;
}

/// Reserves its memory, or refuses its waiters. False if leases are in the way for now.
bool Scheduler::reserve_copy(const CopyId& id, Copy& copy) {
    const auto fits = [&] { return id.bytes + bytes_beside_copy() <= state_.settings.budget_bytes; };
    for (auto& [other_id, other] : state_.copies) {
        if (other.holders.empty() && other.waiters.empty() && !fits()) destroy_copy(other_id, other);
    }
    if (fits()) {
        copy.reserved = make_room(id.bytes, state_.circuits.at(id.circuit));
        return copy.reserved;
    }
    if (yield_idle_circuit()) return false;
    // Only the waiters' own leases are in the way. Their partitions start again, and in the end run one at a time.
    if (id.bytes + budget_.promised_bytes() + budget_.largest_partition_bytes() <= state_.settings.budget_bytes) {
        for (const WorkerId worker : std::exchange(copy.waiters, {})) {
            write_off(worker, state_.workers.at(worker), "the memory budget had no room to stream the key beside them");
            send(worker, Exit{});
        }
        return true;
    }
    const Failure failure{
        Fault::memory,
        fmt::format("not enough memory: {} does not fit on the device, and streaming it needs {} more of the host's "
                    "memory, but the budget is {}, of which keys, matrices and partitions take {}. Free some memory, "
                    "or raise memory_budget in the configuration",
                    state_.circuits.at(id.circuit).definition.key_name, format_bytes(id.bytes),
                    format_bytes(state_.settings.budget_bytes), format_bytes(bytes_beside_copy()))};
    for (const WorkerId worker : std::exchange(copy.waiters, {})) send(worker, RefuseCopy{id, failure});
    return true;
}

/// The memory that a new copy cannot wait for. A waiting worker's partitions may themselves be waiting for the copy.
std::uint64_t Scheduler::bytes_beside_copy() const {
    std::set<WorkerId> waiting;
    for (const auto& [id, copy] : state_.copies) waiting.insert(copy.waiters.begin(), copy.waiters.end());
    std::uint64_t held = 0;
    for (const WorkerId worker : waiting) {
        for (const auto& [id, task] : state_.workers.at(worker).tasks) held += task.lease.size();
    }
    return budget_.promised_bytes() + std::max(held * state_.settings.segment_bytes, budget_.largest_partition_bytes());
}

void Scheduler::destroy_copy(const CopyId& id, Copy& copy) {
    if (copy.reserved) commands_.emplace_back(DestroyCopy{id});
    copy.reserved = copy.filled = false;
}

void Scheduler::drop_copies(CircuitId circuit) {
    for (auto& [id, copy] : state_.copies) {
        if (id.circuit != circuit) continue;
        for (const WorkerId waiter : copy.waiters) refuse_unloaded_copy(waiter, id);
        destroy_copy(id, copy);
    }
    std::erase_if(state_.copies, [circuit](const auto& entry) { return entry.first.circuit == circuit; });
}

}  // namespace millrace::scheduler

// After every event, hands out whatever work can start: the last stage first, since it frees what the others need.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {

void Scheduler::dispatch() {
    if (const auto outage = health_.outage(now_)) {
        if (!settings_.waits_for_host) fail_jobs([](const Job&) { return true; }, *outage);
        for (auto& [id, circuit] : circuits_) {
            if (settings_.waits_for_host ? circuit.is_on_trial() : !circuit.ready) fail_circuit(id, *outage);
        }
    }
    release_leavers();
    drop_unused_circuits();
    if (jobs_.empty()) task_room_bytes_ = task_bytes();
    arrange_residence();
    bool room_is_wanted = !serve_copies();
    for (auto& [id, circuit] : circuits_) {
        if (circuit.residence != Circuit::Residence::admitted) continue;
        settle_circuit(id, circuit);
        if (circuit.may_start_work() && (!circuit.removed || circuit.jobs > 0))
            room_is_wanted |= !load_circuit(id, circuit);
    }

    room_is_wanted |= !start_proofs();
    const bool leases_wait = room_is_wanted || !grant_leases();
    const bool short_of_memory = room_is_wanted || (!stopping_ && !start_synthesis()) || leases_wait;
    if (short_of_memory != std::exchange(short_of_memory_, short_of_memory)) {
        mark(short_of_memory ? "MEMORY_WAIT_START" : "MEMORY_WAIT_END", std::nullopt, "");
    }
}

}  // namespace millrace::scheduler

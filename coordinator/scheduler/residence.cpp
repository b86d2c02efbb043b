// Which circuits have room in the memory budget. Any that fits alone can run: idle ones make way for it at once, and
// busy ones take turns.
#include <algorithm>

#include "coordinator/scheduler/scheduler.hpp"

namespace millrace::scheduler {
namespace {

using Residence = Circuit::Residence;

Priority most_urgent(const Circuit& circuit) { return circuit.queue.highest_priority().value_or(Priority::normal); }

}  // namespace

void Scheduler::arrange_residence() {
    for (auto& [id, circuit] : state_.circuits) {
        if (circuit.residence == Residence::evicted && circuit.is_needed()) set_residence(circuit, Residence::waiting);
        if (circuit.failure || circuit.residence == Residence::evicted) continue;
        const auto misfit = budget_.check_fit_alone(circuit);
        while (const auto oversized = misfit ? std::nullopt : budget_.find_oversized_job(circuit)) handle(*oversized);
        if (misfit) {
            fail_circuit(id, *misfit, state_.settings.waits_for_host && circuit.has_loaded());
        } else if (circuit.residence == Residence::admitted && circuit.evicts_when_idle && !circuit.is_needed()) {
            set_residence(circuit, Residence::yielding);
        } else if (circuit.residence == Residence::yielding && state_.is_stranded(circuit)) {
            circuit.residence = Residence::admitted;
        }
    }
    // Circuits are admitted before it is known what their keys, witness sources and inputs take.
    while (!budget_.circuits_fit(nullptr, false) && yield_one([](const Circuit&) { return true; })) continue;
    for (auto& [id, circuit] : state_.circuits) unload_if_unused(id, circuit);
    admit_waiting_circuits();
}

/// The circuit that has waited longest has first claim on memory. Others pass it only while none is being freed for it.
void Scheduler::admit_waiting_circuits() {
    std::vector<Circuit*> waiting;
    for (auto& [id, circuit] : state_.circuits) {
        if (circuit.residence == Residence::waiting) waiting.push_back(&circuit);
    }
    std::sort(waiting.begin(), waiting.end(), [](const Circuit* left, const Circuit* right) {
        return std::pair(!left->is_needed(), left->change_number) <
               std::pair(!right->is_needed(), right->change_number);
    });
    const auto any_is_yielding = [this] {
        return std::any_of(state_.circuits.begin(), state_.circuits.end(),
                           [](const auto& entry) { return entry.second.residence == Residence::yielding; });
    };
    const Circuit* first = nullptr;
    for (Circuit* const circuit : waiting) {
        if (circuit->is_needed() && !any_is_yielding()) drop_spare_keys_for(*circuit);
        if (budget_.circuits_fit(circuit, true) && (first == nullptr || !any_is_yielding())) {
            set_residence(*circuit, Residence::admitted);
        } else if (!circuit->is_needed()) {
            set_residence(*circuit, Residence::evicted);
            commands_.emplace_back(CircuitEvicted{circuit->definition.circuit});
        } else {
            if (first == nullptr) first = circuit;
            const auto may_yield = [&](const Circuit& holder) {
                return !holder.is_needed() || has_had_its_turn(holder, *circuit);
            };
            while (!budget_.circuits_fit(first, false) && yield_one(may_yield)) dispatches_again_ = true;
        }
    }
}

/// Each CPU worker has its own copy of a key, and one is enough. If that makes room, idle ones give theirs up.
void Scheduler::drop_spare_keys_for(const Circuit& newcomer) {
    if (budget_.circuits_fit(&newcomer, true)) return;
    std::vector<std::pair<WorkerId, CircuitId>> spares;
    std::uint64_t bytes = 0;
    for (const auto& [id, circuit] : state_.circuits) {
        bool is_kept = false;
        for (const auto& [worker_id, worker] : state_.workers) {
            if (worker.traits.device != cpu_device || !worker.takes_work() || !worker.has(id, Holding::State::resident))
                continue;
            if (!std::exchange(is_kept, true) || !worker.tasks.empty()) continue;
            spares.emplace_back(worker_id, id);
            bytes += Budget::host_bytes(circuit.definition.needs, worker);
        }
    }
    if (!budget_.circuits_fit(&newcomer, true, bytes)) return;
    for (const auto& [worker, circuit] : spares) {
        if (budget_.circuits_fit(&newcomer, true)) break;
        state_.workers.at(worker).holdings.erase(circuit);
        send(worker, DropCircuit{circuit});
    }
}

void Scheduler::set_residence(Circuit& circuit, Residence residence) {
    circuit.residence = residence;
    circuit.since = state_.now;
    circuit.change_number = ++residence_changes_;
    circuit.has_been_served = false;
}

/// Chooses the idle circuit that was used longest ago, or else one that has no key to lose. False if there is none.
bool Scheduler::yield_one(const std::function<bool(const Circuit&)>& may_yield) {
    const auto reluctance = [this](const Circuit& circuit) {
        const bool is_needed = circuit.is_needed();
        return std::tuple(state_.is_stranded(circuit), is_needed, is_needed && state_.holds_key(circuit),
                          is_needed ? Instant() : circuit.last_used);
    };
    Circuit* chosen = nullptr;
    for (auto& [id, circuit] : state_.circuits) {
        if (circuit.residence != Residence::admitted || !may_yield(circuit)) continue;
        if (chosen == nullptr || reluctance(circuit) <= reluctance(*chosen)) chosen = &circuit;
    }
    if (chosen != nullptr) set_residence(*chosen, Residence::yielding);
    return chosen != nullptr;
}

/// Evicts an idle circuit, for a need that the budget could not foresee. True if memory is being freed.
bool Scheduler::yield_idle_circuit() {
    if (yield_one([](const Circuit& circuit) { return !circuit.is_needed() && circuit.ready; }))
        dispatches_again_ = true;
    return std::any_of(state_.circuits.begin(), state_.circuits.end(), [this](const auto& entry) {
        return entry.second.residence == Residence::yielding && !entry.second.is_needed() && !in_use(entry.first);
    });
}

/// A circuit stays long enough that loading keys takes a small part of the time. More urgent work cuts that short.
bool Scheduler::has_had_its_turn(const Circuit& holder, const Circuit& waiter) const {
    constexpr double shortest_turn_ms = 10'000, loads_in_a_turn = 10;
    if (state_.is_stranded(holder)) return false;
    if (holder.has_been_served && most_urgent(waiter) > most_urgent(holder)) return true;

    return (holder.ready || !holder.shortage.empty()) &&
           state_.ms_since(std::max(holder.since, waiter.since)) >=
               std::max(shortest_turn_ms, loads_in_a_turn * holder.key_load_ms);
}

void Scheduler::unload_if_unused(CircuitId id, Circuit& circuit) {
    if (circuit.residence != Residence::yielding) return;
    // Partitions that no device will take would hold segments that others need.
    const bool can_be_proved = std::any_of(state_.workers.begin(), state_.workers.end(), [&](const auto& entry) {
        return state_.can_prove(entry.second) && entry.second.takes_work() &&
               entry.second.has(id, Holding::State::resident);
    });
    const bool may_get_lease =
        can_be_proved && std::none_of(state_.circuits.begin(), state_.circuits.end(),
                                      [this](const auto& entry) { return state_.is_stranded(entry.second); });
    for (const auto& [turn, holder] : waiting_for_leases()) {
        if (may_get_lease || state_.jobs.at(turn.job).circuit != id) continue;
        abandon(holder.first, holder.second);
        requeue(turn);
    }
    bool has_filled = false;
    for (auto entry = state_.filled.begin(); entry != state_.filled.end();) {
        const Turn turn = entry->first;
        const bool is_its = entry->second.circuit == id;
        if (is_its && !can_be_proved && !entry->second.produced) {
            budget_.pool().release(entry->second.lease);
            entry = state_.filled.erase(entry);
            requeue(turn);
        } else {
            has_filled |= is_its;
            ++entry;
        }
    }
    if (has_filled || in_use(id)) return;

    for (auto& [worker_id, worker] : state_.workers) {
        if (worker.role == Role::gpu && worker.holdings.erase(id) > 0) send(worker_id, DropCircuit{id});
    }
    drop_copies(id);
    circuit.matrices =
        circuit.definition.is_setup && circuit.was_ready ? Circuit::Matrices::built : Circuit::Matrices::missing;
    circuit.ready = circuit.evicts_when_idle = false;
    circuit.fitting_devices.clear();
    circuit.timings.clear();
    set_residence(circuit, circuit.is_needed() ? Residence::waiting : Residence::evicted);
    commands_.emplace_back(CircuitEvicted{id});
}

/// Takes `bytes` from the partitions' share. False if partitions in progress are in the way for now.
bool Scheduler::make_room(std::uint64_t bytes, const Circuit& for_circuit) {
    // Partitions that wait may be waiting for the very key that needs the room.
    while (!budget_.try_reserve(bytes)) {
        const bool is_stranded = state_.produced_segments(for_circuit.definition.circuit) > 0;
        if (!give_up_last_after(std::nullopt) && !(is_stranded && fail_stranded_producer(bytes))) return false;
    }
    return true;
}

/// CPU workers share half of what nothing else uses. A loan shrinks well before the other half is gone, so the
/// budget holds while they give it back.
void Scheduler::lend_spare_memory() {
    const auto borrows = [](const auto& entry) {
        return entry.second.state == Worker::State::serving && entry.second.traits.device == cpu_device;
    };
    const std::uint64_t borrowers = std::count_if(state_.workers.begin(), state_.workers.end(), borrows);
    if (borrowers == 0) return;
    const std::uint64_t share =
        (state_.settings.budget_bytes - std::min(state_.settings.budget_bytes, budget_.used_bytes())) / 2 / borrowers;
    for (auto& entry : state_.workers) {
        std::uint64_t& lent = entry.second.lent_bytes;
        if (!borrows(entry) || (share >= lent - lent / 4 && share <= lent + lent / 4)) continue;
        lent = share;
        // Put this first, ahead of the orders that will take the memory.
        commands_.emplace(commands_.begin(), SendOrder{entry.first, LendMemory{share}});
    }
}

}  // namespace millrace::scheduler

// A circuit from its start to its drop, in the scheduler and in the store.
#include "common/base/log.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

/// The record may be gone when this returns.
void Coordinator::start_circuit(CircuitId id) {
    const CircuitRecord& circuit = circuits_.at(id);
    const CircuitFiles& files = circuit.files;
    const bool critical = circuit.priority == Priority::critical;
    feed(CircuitAdded{.circuit = id,
                      .needs = files.needs(settings_),
                      .key_name = files.key.name(),
                      .r1cs_name = files.r1cs ? std::optional(files.r1cs->name()) : std::nullopt,
                      .needs_decoding = files.header.format == KeyFormat::params,
                      .awaits_densities = files.producers_only(),
                      .is_setup = is_setup(files.header.format),
                      .filecoin = files.filecoin_id(),
                      .is_restored = !circuit.is_new});
    if (critical && circuits_.find(id) != nullptr) feed(CriticalWorkExpected{id});
}

/// Writes the record. Gives a waiter that passes on `Done` only once that is durable.
CircuitRecord::Waiter Coordinator::store_circuit(const CircuitRecord& circuit, const CircuitRecord::Waiter& respond) {
    if (!state_) return respond;
    const auto outcome = std::make_shared<Reply>(Done{});
    store_->put_circuit(circuit.stored(),
                        [this, outcome, id = circuit.id, is_new = circuit.is_new](const auto& answer) {
                            const auto* failure = std::get_if<Failure>(&answer);
                            if (failure == nullptr) return;
                            *outcome = *failure;
                            CircuitRecord* unstored = circuits_.find(id);
                            if (unstored == nullptr || !is_new || unstored->removed) return;
                            for (const auto& waiter : std::exchange(unstored->waiters, {})) waiter(*failure);
                            remove_circuit(*unstored);
                        });
    return [this, outcome, respond](const Reply& reply) {
        if (!std::holds_alternative<Done>(reply)) return respond(reply);
        store_->flush([outcome, respond](const auto&) { respond(*outcome); });
    };
}

void Coordinator::await_circuit(CircuitRecord& circuit, const CircuitRecord::Waiter& respond) {
    circuit.evicted = false;
    circuit.ready ? respond(Done{}) : circuit.waiters.push_back(respond);
    feed(KeyWanted{circuit.id, true});
}

/// The record may be gone when this returns.
void Coordinator::remove_circuit(CircuitRecord& circuit) {
    for (const auto& respond : std::exchange(circuit.waiters, {})) {
        respond(Failure{Fault::job, fmt::format("circuit '{}' was removed while it loaded", circuit.name)});
    }
    circuits_.unname(circuit);
    if (state_) {
        store_->put_circuit(circuit.stored(), [name = circuit.name](const auto& answer) {
            if (const auto* failure = std::get_if<Failure>(&answer))
                log_warning("circuit '{}' may return after a restart: {}", name, failure->message);
        });
    }
    circuit.lingers = farm_ && !circuit.is_new && !circuit.obstacle();
    if (circuit.jobs_in_admission == 0 && !circuit.lingers) feed(CircuitRemoved{circuit.id});
}

/// Puts a new circuit of the same files in its place, unless it has been removed. The record may then be gone.
void Coordinator::renew_circuit(CircuitRecord& circuit) {
    if (circuits_.find(circuit.name) != &circuit) return;
    const CircuitRecord old = circuit;
    remove_circuit(circuit);
    const AddCircuit request{.name = old.name, .await_load = false, .priority = old.priority};
    add_circuit(
        request, old.files, [](const Reply&) {}, old.automatic);
}

/// Kept files that no circuit needs are erased when the last of these tokens is gone.
std::shared_ptr<void> Coordinator::hold_kept_files() {
    if (!state_) return nullptr;
    ++kept_file_holds_;
    return token([this] {
        // After a restart, a job whose ending is not stored would need its circuit.
        if (--kept_file_holds_ == 0 && refused_endings_ == 0) state_->circuits.erase_all_but(circuits_.kept_names());
    });
}

void Coordinator::execute(const CircuitReady& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.ready = true;
    circuit.is_new = circuit.evicted = false;
    log_info("circuit '{}' is ready", circuit.name);
    for (const auto& respond : std::exchange(circuit.waiters, {})) respond(Done{});
}

void Coordinator::execute(const CircuitEvicted& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    if (std::exchange(circuit.ready, false)) log_info("circuit '{}' is evicted", circuit.name);
    circuit.evicted = !circuit.is_new;
    circuit.matrices = circuit.decoded_key = nullptr;
    courier_.drop_circuit(command.circuit);
}

void Coordinator::execute(const LoadPostponed& command) {
    for (const auto& respond : std::exchange(circuits_.at(command.circuit).waiters, {})) respond(command.failure);
}

void Coordinator::execute(const CircuitFailed& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.failure = command.failure;
    log_info("circuit '{}' failed: {}", circuit.name, command.failure.message);
    const auto waiters = std::exchange(circuit.waiters, {});
    for (const auto& respond : waiters) respond(command.failure);
    // A `circuit add` that fails leaves nothing behind.
    if (circuit.is_new && !waiters.empty()) remove_circuit(circuit);
}

void Coordinator::execute(const CircuitDropped& command) {
    courier_.drop_circuit(command.circuit);
    circuits_.erase(command.circuit);
    if (state_) store_->erase_circuit(command.circuit, [hold = hold_kept_files()](const auto&) {});
}

}  // namespace millrace::coordinator

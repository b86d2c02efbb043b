#include "coordinator/circuits/circuit_registry.hpp"

#include "common/base/check.hpp"
#include "common/base/log.hpp"
#include "common/protocol/owner.hpp"
#include "coordinator/store/linked_files.hpp"

namespace millrace::coordinator {

using namespace scheduler;

void CircuitRegistry::restore(std::vector<store::StoredCircuit> circuits,
                              const std::function<void(const Losses&)>& restore_jobs) {
    const auto kept = hold_kept_files();
    Losses lost;
    for (store::StoredCircuit& stored : circuits) {
        circuits_.reserve_id(stored.id);
        try {
            if (store::replace_links(stored, host_.state->circuits))
                host_.store->put_circuit(stored, [kept](const auto&) {});
            start(circuits_.restore(stored, CircuitFiles::reopen(stored, host_.state->circuits)).id);
        } catch (const Error& error) {
            // Only bad files drop the circuit. Any other error may be temporary, so let the coordinator restart.
            if (owner_of(Failure::current("opening a circuit")) != Owner::job) throw;
            log_warning("circuit '{}' is dropped: {}", stored.name, error.what());
            lost[stored.id] = {Fault::job,
                               fmt::format("circuit '{}' must be added again: {}", stored.name, error.what()),
                               Reason::this_host};
        }
    }

    restore_jobs(lost);
    for (const store::StoredCircuit& stored : circuits) {
        if (lost.contains(stored.id)) {
            host_.store->erase_circuit(stored.id, [kept](const auto&) {});
        } else if (stored.removed && host_.is_in_farm()) {
            circuits_.at(stored.id).lingers = true;
        } else if (stored.removed) {
            driver_.feed(CircuitRemoved{stored.id});
        }
    }
}

void CircuitRegistry::check_replacement(const CircuitRecord& old, const CircuitFiles& files) {
    const bool has_same_key = !files.key.sha256().empty() && old.files.key.sha256() == files.key.sha256();
    if (has_same_key || old.obstacle() || (!files.key.sha256().empty() && files.is_rebuild_of(old.files))) return;
    fail(Fault::job, "circuit '{}' already exists, with another key. Give --replace, or choose another name", old.name);
}

void CircuitRegistry::add(const AddCircuit& request, CircuitFiles files, const Waiter& respond, NamedBy named_by) {
    // A prover may have found the key before the operator named it. It finds it again under this name.
    if (CircuitRecord* found =
            named_by == NamedBy::coordinator ? nullptr : circuits_.find_automatic(files.key.sha256());
        found != nullptr && circuits_.find(request.name) == nullptr && !files.sample) {
        withdraw_successor(found->name);
        circuits_.rename(*found, request.name);
    }
    Priority priority = request.priority.value_or(files.usual_priority());
    if (CircuitRecord* old = circuits_.find(request.name)) {
        const bool becomes_filecoins = files.filecoin && !old->files.filecoin && old->priority == Priority::normal;
        if (!becomes_filecoins) priority = request.priority.value_or(old->priority);
        if (!request.replaces) check_replacement(*old, files);
        if (CircuitRecord* same = circuits_.find_successor(request.name);
            same != nullptr && files.is(same->files) && !files.sample) {
            std::tie(same->priority, same->named_by) = std::tie(priority, named_by);
            return same->waiters.push_back(respond);
        }
        if (!old->obstacle() && files.is(old->files)) {
            if (const auto sample = std::exchange(files.sample, std::nullopt)) {
                return prove_sample_(*old, *sample, [=, this, kept = hold_kept_files()](const auto& failure) {
                    failure ? respond(*failure)
                            : add({.name = request.name, .priority = request.priority, .replaces = true}, files,
                                  respond, named_by);
                });
            }
            withdraw_successor(request.name);
            old->priority = priority;
            if (named_by != NamedBy::coordinator) old->named_by = named_by;
            return update(*old, request, std::move(files), respond);
        }
        if (old->obstacle() || !request.await_load) retire(*old);
    }
    withdraw_successor(request.name);
    CircuitRecord& circuit = circuits_.add(request.name, files);
    circuit.named_by = named_by;
    circuit.priority = priority;
    circuit.is_new = true;
    log_info("circuit '{}' is loading from {}", circuit.name, files.key.name());
    const auto answer = circuit.is_successor() ? respond : store_circuit(circuit, respond);
    request.await_load ? circuit.waiters.push_back(answer) : answer(Done{});
    start(circuit.id);
}

/// The same bytes may now have another origin.
void CircuitRegistry::update(CircuitRecord& circuit, const AddCircuit& request, CircuitFiles files,
                             const Waiter& respond) {
    if (files.folder_stamp.empty() && circuit.named_by != NamedBy::configuration)
        files.folder_stamp = circuit.files.folder_stamp;
    circuit.files = std::move(files);
    if (circuit.priority == Priority::critical) driver_.feed(CriticalWorkExpected{circuit.id});
    const auto answer = store_circuit(circuit, respond);

    request.await_load ? await(circuit, answer) : answer(Done{});
}

void CircuitRegistry::try_successor(CircuitRecord& successor) {
    const auto sample = std::exchange(successor.files.sample, std::nullopt);
    if (!sample) return store_successor(successor);
    successor.succession = CircuitRecord::Succession::sampling;
    for (const auto& respond : successor.waiters) respond(Progress{.stage = "proving " + sample->name()});
    prove_sample_(successor, *sample, [this, id = successor.id](const std::optional<Failure>& failure) {
        CircuitRecord* const circuit = circuits_.find(id);
        if (circuit == nullptr || circuit->removed) return;
        if (!failure) return store_successor(*circuit);
        for (const auto& respond : std::exchange(circuit->waiters, {}))
            respond(Failure{failure->fault, "the sample gave no proof, so nothing has changed: " + failure->message,
                            failure->reason});
        retire(*circuit);
    });
}

/// One write stores the new version and removes the old, so a crash leaves exactly one of them with the name.
void CircuitRegistry::store_successor(CircuitRecord& successor) {
    successor.succession = CircuitRecord::Succession::storing;
    host_.store->put_circuit(successor.stored(), [this, id = successor.id](const auto& answer) {
        CircuitRecord& circuit = circuits_.at(id);
        const std::string name = circuit.name;
        const auto waiters = std::exchange(circuit.waiters, {});
        const auto* unstored = std::get_if<Failure>(&answer);
        const std::optional<Failure> failure = unstored != nullptr ? *unstored : circuit.failure;
        failure ? retire(circuit) : succeed(circuit);
        // A request that came during the write may have stored the old version under the name again.
        if (const CircuitRecord* named = circuits_.find(name))
            host_.store->put_circuit(named->stored(), [](const auto&) {});
        for (const auto& respond : waiters) failure ? respond(*failure) : respond(Done{});
    });
}

void CircuitRegistry::succeed(CircuitRecord& successor) {
    CircuitRecord* const old = circuits_.find(successor.name);
    if (old != nullptr) retire(*old);
    circuits_.promote(successor);
    if (old == nullptr) return;
    host_.record(ClusterEvent::Kind::change, fmt::format("circuit '{}' was replaced, and has the key {:.16}",
                                                         successor.name, successor.files.key.sha256()));
}

void CircuitRegistry::withdraw_successor(const std::string& name) {
    if (CircuitRecord* successor = circuits_.find_successor(name)) retire(*successor);
}

void CircuitRegistry::start(CircuitId id) {
    const CircuitRecord& circuit = circuits_.at(id);
    const CircuitFiles& files = circuit.files;
    const bool critical = circuit.priority == Priority::critical;
    driver_.feed(CircuitAdded{
        .circuit = id,
        .needs = files.needs(host_.settings),
        .key_name = files.key.name(),
        .r1cs_name = files.r1cs ? std::optional(files.r1cs->name()) : std::nullopt,
        .needs_decoding = files.lacks_constraints(),
        .awaits_densities = files.awaits_densities(),
        .is_setup = files.header.setup() != nullptr,
        .filecoin = files.filecoin_id(),
        .is_restored = !circuit.is_new,
        .is_successor = circuit.is_successor() || (circuit.is_new && circuit.named_by == NamedBy::configuration),
        .source_name = files.source ? files.source->name : ""});
    if (critical && circuits_.find(id) != nullptr) driver_.feed(CriticalWorkExpected{id});
}

/// Stores the circuit. Returns a waiter that passes on `Done` only once the write is durable.
CircuitRecord::Waiter CircuitRegistry::store_circuit(const CircuitRecord& circuit, const Waiter& respond) {
    if (!host_.state) return respond;
    const auto outcome = std::make_shared<Reply>(Done{});
    host_.store->put_circuit(circuit.stored(),
                             [this, outcome, id = circuit.id, is_new = circuit.is_new](const auto& answer) {
                                 const auto* failure = std::get_if<Failure>(&answer);
                                 if (failure == nullptr) return;
                                 *outcome = *failure;
                                 CircuitRecord* unstored = circuits_.find(id);
                                 if (unstored == nullptr || !is_new || unstored->removed) return;
                                 for (const auto& waiter : std::exchange(unstored->waiters, {})) waiter(*failure);
                                 retire(*unstored);
                             });
    return [this, outcome, respond](const Reply& reply) {
        if (!std::holds_alternative<Done>(reply)) return respond(reply);
        host_.store->flush([outcome, respond](const auto&) { respond(*outcome); });
    };
}

void CircuitRegistry::await(CircuitRecord& circuit, const Waiter& respond) {
    circuit.evicted = false;
    circuit.ready ? respond(Done{}) : circuit.waiters.push_back(respond);
    driver_.feed(KeyWanted{circuit.id, true});
}

void CircuitRegistry::remove(CircuitRecord& circuit) {
    withdraw_successor(circuit.name);
    retire(circuit);
}

/// Takes the circuit's name away. It is dropped once no job needs it.
void CircuitRegistry::retire(CircuitRecord& circuit) {
    for (const auto& respond : std::exchange(circuit.waiters, {})) {
        respond(Failure{Fault::job, fmt::format("circuit '{}' was removed or replaced while it loaded", circuit.name)});
    }
    circuits_.unname(circuit);
    if (host_.state) {
        host_.store->put_circuit(circuit.stored(), [name = circuit.name](const auto& answer) {
            if (const auto* failure = std::get_if<Failure>(&answer))
                log_warning("circuit '{}' may return after a restart: {}", name, failure->message);
        });
    }
    circuit.lingers = host_.is_in_farm() && !circuit.is_new && !circuit.is_successor() && !circuit.obstacle();
    if (circuit.jobs_in_admission == 0 && !circuit.lingers) driver_.feed(CircuitRemoved{circuit.id});
}

void CircuitRegistry::renew(CircuitRecord& circuit) {
    if (circuits_.find(circuit.name) != &circuit) return;
    const CircuitRecord old = circuit;
    remove(circuit);
    const AddCircuit request{.name = old.name, .await_load = false, .priority = old.priority};
    add(
        request, old.files, [](const Reply&) {}, old.named_by);
}

std::shared_ptr<void> CircuitRegistry::hold(CircuitId id) {
    ++circuits_.at(id).jobs_in_admission;
    return host_.token([this, id] {
        CircuitRecord& circuit = circuits_.at(id);
        MILLRACE_CHECK(circuit.jobs_in_admission > 0);
        if (--circuit.jobs_in_admission == 0 && circuit.removed && !circuit.lingers) driver_.feed(CircuitRemoved{id});
    });
}

std::shared_ptr<void> CircuitRegistry::hold_kept_files() {
    if (!host_.state) return nullptr;
    ++kept_file_holds_;
    return host_.token([this] {
        // After a restart, a job whose ending is not stored would need its circuit.
        if (--kept_file_holds_ == 0 && host_.store_error.empty())
            host_.state->circuits.erase_all_but(circuits_.kept_names());
    });
}

void CircuitRegistry::execute(const CircuitReady& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.ready = true;
    circuit.is_new = circuit.evicted = false;
    log_info("circuit '{}' is ready", circuit.name);
    if (circuit.succession == CircuitRecord::Succession::loading && !circuit.removed) try_successor(circuit);
    if (circuit.is_successor()) return;
    for (const auto& respond : std::exchange(circuit.waiters, {})) respond(Done{});
}

void CircuitRegistry::execute(const CircuitEvicted& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    if (std::exchange(circuit.ready, false)) log_info("circuit '{}' is evicted", circuit.name);
    circuit.evicted = !circuit.is_new;
    circuit.matrices = circuit.decoded_key = nullptr;
}

void CircuitRegistry::execute(const LoadPostponed& command) {
    for (const auto& respond : std::exchange(circuits_.at(command.circuit).waiters, {})) respond(command.failure);
}

void CircuitRegistry::execute(const CircuitFailed& command) {
    CircuitRecord& circuit = circuits_.at(command.circuit);
    circuit.failure = command.failure;
    const std::string text = fmt::format("{}circuit '{}' failed: {}", circuit.is_successor() ? "a new version of " : "",
                                         circuit.name, command.failure.message);
    // A private cluster's client reports the failure itself.
    if (host_.state) host_.record(ClusterEvent::Kind::fault, text);
    const auto waiters = std::exchange(circuit.waiters, {});
    for (const auto& respond : waiters) respond(command.failure);
    // A `circuit add` that fails leaves nothing behind.
    if (circuit.is_new && !waiters.empty()) retire(circuit);
}

void CircuitRegistry::execute(const CircuitDropped& command) {
    circuits_.erase(command.circuit);
    if (host_.state) host_.store->erase_circuit(command.circuit, [kept = hold_kept_files()](const auto&) {});
}

}  // namespace millrace::coordinator

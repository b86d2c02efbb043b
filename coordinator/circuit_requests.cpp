// Requests that add, find and remove circuits.
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

constexpr std::size_t max_name_bytes = 128;

void check_addition(const AddCircuit& request, UserId user) {
    const std::string& name = request.name;
    if (name.empty() || name.size() > max_name_bytes || printable(name) != name ||
        name.find_first_of(" /") != name.npos) {
        fail(Fault::input, "'{}' cannot name a circuit. Use 1 to {} bytes, with no space, slash or control character",
             printable(name.substr(0, max_name_bytes + 1)), max_name_bytes);
    }
    if (request.priority > Priority::critical ||
        (request.source && request.source->kind > WitnessSource::Kind::program)) {
        fail(Fault::input, "a malformed request to add a circuit");
    }
    if (request.source && request.source->kind == WitnessSource::Kind::program && user != ::geteuid() && user != 0) {
        fail(Fault::job, "a witness program runs as the cluster's user, so only that user or root may name one");
    }
}

}  // namespace

void Coordinator::serve(const AddCircuit& request, const Call& call) {
    check_addition(request, call.user);
    prepare(call.respond, [this, request, respond = call.respond, descriptors = call.files] {
        const CircuitFiles files = CircuitFiles::inspect(request, *descriptors, !address_.is_private());
        return [this, request, respond, files] { add_circuit(request, files, respond, false); };
    });
}

void Coordinator::serve(const FindCircuit& request, const Call& call) {
    // Answers once the circuit has loaded.
    const auto describing = [this, respond = call.respond](const std::string& name) {
        return [this, respond, name](const Reply& reply) {
            const CircuitRecord* circuit = std::holds_alternative<Done>(reply) ? circuits_.find(name) : nullptr;
            respond(circuit != nullptr ? Reply{circuit->status()} : reply);
        };
    };
    const auto answer_if_known = [this, describing](const FileStamp& stamp, const std::string& sha256) {
        CircuitRecord* circuit = circuits_.find_by_key(stamp, sha256);
        if (circuit == nullptr) return false;
        circuit->ready ? describing(circuit->name)(Done{}) : circuit->waiters.push_back(describing(circuit->name));
        return true;
    };
    if (call.files->size() != 1) fail(Fault::input, "a request to find a circuit lacks its key");
    if (answer_if_known(FileStamp::of(call.files->front()), "")) return;

    prepare(call.respond, [this, request, describing, answer_if_known, descriptors = call.files] {
        const CircuitFiles files =
            CircuitFiles::inspect({.key_name = request.key_name}, *descriptors, !address_.is_private());
        return [this, describing, answer_if_known, files] {
            if (answer_if_known(files.key.stamp(), files.key_sha256)) return;
            const std::string name = "key-" + (address_.is_private() ? std::to_string(++automatic_circuits_)
                                                                     : files.key_sha256.substr(0, 16));
            add_circuit({.name = name}, files, describing(name), true);
        };
    });
}

void Coordinator::add_circuit(const AddCircuit& request, CircuitFiles files, const CircuitRecord::Waiter& respond,
                              bool automatic) {
    Priority priority = request.priority.value_or(Priority::normal);
    if (CircuitRecord* old = circuits_.find(request.name)) {
        priority = request.priority.value_or(old->priority);
        const bool same_key = !files.key_sha256.empty() && old->files.key_sha256 == files.key_sha256;
        const bool stale = old->obstacle() || (old->files.r1cs && old->files.r1cs->rewritten());
        if (!same_key && !stale) {
            fail(Fault::job, "circuit '{}' already exists, with another key. Remove it first, or choose another name",
                 request.name);
        }
        // A circuit that has failed may have done so for one of those other files.
        const bool differs = same_key && !old->failure && files.extend(old->files);
        if (!stale && !differs) {
            set_priority(*old, priority);
            return old->ready || !request.await_load ? respond(Done{}) : old->waiters.push_back(respond);
        }
        remove_circuit(*old);
    }
    CircuitRecord& circuit = circuits_.add(request.name, files);
    circuit.automatic = automatic;
    log_info("circuit '{}' is loading from {}", circuit.name, files.key.name());
    if (request.await_load) {
        circuit.waiters.push_back(respond);
    } else {
        respond(Done{});
    }
    const CircuitId id = circuit.id;
    feed(CircuitAdded{.circuit = id,
                      .needs = files.needs(settings_, !folder()),
                      .key_name = files.key.name(),
                      .r1cs_name = files.r1cs ? std::optional(files.r1cs->name()) : std::nullopt,
                      .needs_decoding = files.header.format == KeyFormat::params,
                      .awaits_densities = files.producers_only()});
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

}  // namespace millrace::coordinator

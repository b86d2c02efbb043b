// Requests about circuits.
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
        refuse(Fault::job, Reason::forbidden,
               "a witness program runs as the cluster's user, so only that user or root may name one");
    }
}

}  // namespace

void Coordinator::serve(const AddCircuit& request, const Call& call) {
    require_admin(call, "add a circuit");
    check_addition(request, call.user);
    prepare(
        call.respond,
        [this, request, respond = call.respond, descriptors = call.files, hold = hold_kept_files(),
         kept_names = circuits_.kept_names()] {
            CircuitFiles files = CircuitFiles::inspect(request, *descriptors, state_ != nullptr);
            if (state_) files.keep(state_->circuits, kept_names);
            return [this, request, respond, files, hold] { add_circuit(request, files, respond, false); };
        },
        EventLoop::Lane::circuits);
}

void Coordinator::serve(const FindCircuit& request, const Call& call) {
    // Answers once the circuit has loaded. It may have been renamed by then.
    const auto describing = [this, respond = call.respond](const FileStamp& stamp, const std::string& sha256) {
        return [this, respond, stamp, sha256](const Reply& reply) {
            if (!std::holds_alternative<Done>(reply)) return respond(reply);
            const CircuitRecord* circuit = circuits_.find_by_key(stamp, sha256);
            respond(circuit != nullptr
                        ? Reply{circuit->status()}
                        : Failure{Fault::job, "the key's circuit was removed just now", Reason::no_such_circuit});
        };
    };
    const auto answer_if_known = [this, describing](const FileStamp& stamp, const std::string& sha256) {
        CircuitRecord* circuit = circuits_.find_by_key(stamp, sha256);
        if (circuit == nullptr) return false;
        await_circuit(*circuit, describing(stamp, sha256));
        return true;
    };
    if (call.files->size() != 1) fail(Fault::input, "a request to find a circuit lacks its key");
    if (answer_if_known(FileStamp::of(call.files->front()), "")) return;

    prepare(
        call.respond,
        [this, request, describing, answer_if_known, descriptors = call.files, may_add = call.is_admin,
         hold = hold_kept_files(), kept_names = circuits_.kept_names()] {
            CircuitFiles files = CircuitFiles::inspect({.key_name = request.key_name}, *descriptors, false);
            if (state_)
                files.key_sha256 =
                    known_digests_.sha256(MappedFile(files.key.descriptor()->duplicate(), files.key.name()));
            if (state_ && may_add) files.keep(state_->circuits, kept_names);
            return [this, describing, answer_if_known, files, may_add, hold] {
                if (answer_if_known(files.key.stamp(), files.key_sha256)) return;
                if (!may_add) {
                    refuse(
                        Fault::job, Reason::forbidden,
                        "the cluster has no circuit for {}. Have an administrator add it with `millrace circuit add`",
                        files.key.name());
                }
                const std::string name = "key-" + (address_.is_private() ? std::to_string(++automatic_circuits_)
                                                                         : files.key_sha256.substr(0, 16));
                add_circuit({.name = name}, files, describing(files.key.stamp(), files.key_sha256), true);
            };
        },
        EventLoop::Lane::circuits);
}

void Coordinator::add_circuit(const AddCircuit& request, CircuitFiles files, const CircuitRecord::Waiter& respond,
                              bool automatic) {
    // A prover may have found the key before the operator named it. It finds it again under this name.
    if (CircuitRecord* found = automatic ? nullptr : circuits_.find_automatic(files.key_sha256);
        found != nullptr && circuits_.find(request.name) == nullptr) {
        circuits_.rename(*found, request.name);
        found->automatic = false;
    }
    Priority priority = request.priority.value_or(files.usual_priority());
    CircuitRecord::Waiter restorer;
    if (CircuitRecord* old = circuits_.find(request.name)) {
        const bool becomes_filecoins = files.filecoin && !old->files.filecoin && old->priority == Priority::normal;
        if (!becomes_filecoins) priority = request.priority.value_or(old->priority);
        const bool same_key = !files.key_sha256.empty() && old->files.key_sha256 == files.key_sha256;
        const bool stale = old->obstacle() || (old->files.r1cs && old->files.r1cs->rewritten());
        if (!same_key && !stale) {
            fail(Fault::job, "circuit '{}' already exists, with another key. Remove it first, or choose another name",
                 request.name);
        }
        // A circuit that has failed may have done so for one of those other files.
        const bool differs = same_key && !old->failure && files.extend(old->files);
        if (!stale && !differs) {
            old->priority = priority;
            if (priority == Priority::critical) feed(CriticalWorkExpected{old->id});
            const auto answer = store_circuit(*old, respond);
            return request.await_load ? await_circuit(*old, answer) : answer(Done{});
        }
        if (!stale && request.await_load) restorer = restorer_of(*old);
        remove_circuit(*old);
    }
    CircuitRecord& circuit = circuits_.add(request.name, files);
    circuit.automatic = automatic;
    circuit.priority = priority;
    circuit.is_new = true;
    log_info("circuit '{}' is loading from {}", circuit.name, files.key.name());
    const auto answer = store_circuit(circuit, respond);
    if (restorer) circuit.waiters.push_back(restorer);
    request.await_load ? circuit.waiters.push_back(answer) : answer(Done{});
    start_circuit(circuit.id);
}

/// A wrong flag must not cost the operator a circuit that worked. Gives a waiter for the circuit that replaces `old`.
CircuitRecord::Waiter Coordinator::restorer_of(const CircuitRecord& old) {
    const AddCircuit request{.name = old.name, .await_load = false, .priority = old.priority};
    return [this, request, files = old.files, hold = hold_kept_files()](const Reply&) {
        const CircuitRecord* successor = circuits_.find(request.name);
        if (successor == nullptr || !successor->failure) return;
        loop_.post([this, request, files, hold] {
            if (circuits_.find(request.name) == nullptr)
                add_circuit(
                    request, files, [](const Reply&) {}, false);
        });
    };
}

void Coordinator::serve(const DescribeCircuit& request, const Call& call) {
    with_circuit(request.name, call, [respond = call.respond](CircuitRecord& circuit) { respond(circuit.status()); });
}

void Coordinator::serve(const RemoveCircuit& request, const Call& call) {
    require_admin(call, "remove a circuit");
    remove_circuit(circuits_.at(request.name));
    log_info("circuit '{}' is removed", request.name);
    store_->flush(then<store::Nothing>(call.respond, [respond = call.respond](store::Nothing) { respond(Done{}); }));
}

void Coordinator::serve(const Preload& request, const Call& call) {
    require_admin(call, "preload a circuit");
    with_circuit(request.name, call, [this, respond = call.respond](CircuitRecord& circuit) {
        if (const auto obstacle = circuit.obstacle()) obstacle->raise();
        await_circuit(circuit, respond);
    });
}

void Coordinator::serve(const Evict& request, const Call& call) {
    require_admin(call, "evict a circuit");
    feed(KeyWanted{circuits_.at(request.name).id, false});
    call.respond(Done{});
}

}  // namespace millrace::coordinator

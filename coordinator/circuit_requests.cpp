// Requests about circuits.
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "coordinator/coordinator.hpp"
#include "coordinator/gateway_rights.hpp"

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

void check_replacement(const CircuitRecord& old, const CircuitFiles& files) {
    const bool has_same_key = !files.key.sha256().empty() && old.files.key.sha256() == files.key.sha256();
    if (has_same_key || old.obstacle() || (!files.key.sha256().empty() && files.is_rebuild_of(old.files))) return;
    fail(Fault::job, "circuit '{}' already exists, with another key. Remove it first, or choose another name",
         old.name);
}

}  // namespace

void Coordinator::serve(const AddCircuit& request, const Call& call) {
    require_admin(call, "add a circuit");
    check_addition(request, call.user);
    if (state_ && request.longest_polynomial) fail(Fault::input, "only a private cluster loads part of a setup");
    const CircuitRecord* const named = circuits_.find(request.name);
    prepare(
        call.respond,
        [this, request, respond = call.respond, descriptors = call.files, hold = hold_kept_files(),
         old = named != nullptr ? std::optional(*named) : std::nullopt] {
            CircuitFiles files = CircuitFiles::inspect(request, *descriptors);
            if (state_) files.key.hash();
            if (old) {
                check_replacement(*old, files);
                // A circuit that has never loaded may have failed for one of those other files.
                if (!(old->is_new && old->failure) && state_) files.inherit(old->files);
            }
            if (state_) files.keep(state_->circuits, showing_stages(respond));
            return [this, request, respond, files, hold] { add_circuit(request, files, respond, false); };
        },
        EventLoop::Lane::circuits);
}

ShowStage Coordinator::showing_stages(const Responder& respond) {
    return [this, respond](const std::string& stage) {
        loop_.post([respond, stage] { respond(Progress{.stage = stage}); });
    };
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
        [this, request, describing, answer_if_known, descriptors = call.files, may_add = call.is_admin] {
            CircuitFiles files = CircuitFiles::inspect({.key_name = request.key_name}, *descriptors);
            if (state_) files.key.set_sha256(known_digests_.sha256(files.key.map()));
            return [this, describing, answer_if_known, files, may_add] {
                if (answer_if_known(files.key.given_stamp(), files.key.sha256())) return;
                if (!may_add) {
                    refuse(
                        Fault::job, Reason::forbidden,
                        "the cluster has no circuit for {}. Have an administrator add it with `millrace circuit add`",
                        files.key.name());
                }
                const auto describe = describing(files.key.given_stamp(), files.key.sha256());
                if (!state_)
                    return add_circuit({.name = fmt::format("key-{}", ++automatic_circuits_)}, files, describe, true);
                const std::string name = "key-" + files.key.sha256().substr(0, 16);
                read_key_once(
                    name, [files] { return files; }, describe,
                    [this, name](const CircuitFiles& kept, const auto& waiter) {
                        add_circuit({.name = name}, kept, waiter, true);
                    });
            };
        },
        EventLoop::Lane::circuits);
}

void Coordinator::add_circuit(const AddCircuit& request, CircuitFiles files, const CircuitRecord::Waiter& respond,
                              bool automatic) {
    // A prover may have found the key before the operator named it. It finds it again under this name.
    if (CircuitRecord* found = automatic ? nullptr : circuits_.find_automatic(files.key.sha256());
        found != nullptr && circuits_.find(request.name) == nullptr) {
        circuits_.rename(*found, request.name);
        found->automatic = false;
    }
    Priority priority = request.priority.value_or(files.usual_priority());
    CircuitRecord::Waiter restorer;
    if (CircuitRecord* old = circuits_.find(request.name)) {
        const bool becomes_filecoins = files.filecoin && !old->files.filecoin && old->priority == Priority::normal;
        if (!becomes_filecoins) priority = request.priority.value_or(old->priority);
        check_replacement(*old, files);
        const bool works = !old->obstacle();
        if (works && files.is(old->files)) {
            // The same bytes may now have another origin.
            if (files.folder_stamp.empty()) files.folder_stamp = old->files.folder_stamp;
            old->files = std::move(files);
            old->priority = priority;
            if (priority == Priority::critical) feed(CriticalWorkExpected{old->id});
            const auto answer = store_circuit(*old, respond);
            return request.await_load ? await_circuit(*old, answer) : answer(Done{});
        }
        if (works && request.await_load) restorer = restorer_of(*old);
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
    const bool is_gateways = call.connection->gateway.has_value();
    if (!is_gateways) require_admin(call, "preload a circuit");
    with_circuit(request.name, call, [this, is_gateways, respond = call.respond](CircuitRecord& circuit) {
        if (is_gateways) check_gateway_may_preload(circuit.status());
        if (const auto obstacle = circuit.obstacle()) obstacle->raise();
        await_circuit(circuit, respond);
    });
}

void Coordinator::serve(const Evict& request, const Call& call) {
    call.connection->gateway ? check_gateway_may_evict(call.user, admin_group_, circuits_.at(request.name).status())
                             : require_admin(call, "evict a circuit");
    feed(KeyWanted{circuits_.at(request.name).id, false});
    call.respond(Done{});
}

}  // namespace millrace::coordinator

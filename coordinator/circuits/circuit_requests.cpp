#include "coordinator/circuits/circuit_requests.hpp"

#include <unistd.h>
#include "common/base/log.hpp"
#include "common/circuit/name.hpp"
#include "common/proof_files/exports.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

void check_addition(const AddCircuit& request, UserId user) {
    check_circuit_name(request.name);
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

void CircuitRequests::serve(const AddCircuit& request, const Call& call) {
    check_addition(request, call.user);
    check_is_not_declared(request.name);
    if (host_.state && request.longest_polynomial) fail(Fault::input, "only a private cluster loads part of a setup");
    const CircuitRecord* const named = circuits_.find(request.name);
    host_.prepare(
        call.respond,
        [this, request, respond = call.respond, descriptors = call.files, hold = registry_.hold_kept_files(),
         old = named != nullptr ? std::optional(*named) : std::nullopt] {
            CircuitFiles files = CircuitFiles::inspect(request, *descriptors);
            if (host_.state) files.key.hash();
            if (old) {
                if (!request.replaces) CircuitRegistry::check_replacement(*old, files);
                // A circuit that has never loaded may have failed for one of those other files.
                if (!(old->is_new && old->failure) && host_.state) files.succeed(old->files, old->name);
            }
            files.check_sample(request.name);
            host_.state ? files.keep(host_.state->circuits, showing_stages(respond))
                        : files.decode_with_vkey(showing_stages(respond));
            return [this, request, respond, files, hold] {
                check_is_not_declared(request.name);
                registry_.add(request, files, respond);
            };
        },
        EventLoop::Lane::circuits);
}

void CircuitRequests::check_is_not_declared(const std::string& name) const {
    if (!host_.state || !host_.config.circuits.contains(name)) return;
    fail(Fault::job, "the configuration declares circuit '{}'. Change it there, and run `millrace config reload`",
         name);
}

ShowStage CircuitRequests::showing_stages(const Responder& respond) {
    return [this, respond](const std::string& stage) {
        host_.loop.post([respond, stage] { respond(Progress{.stage = stage}); });
    };
}

void CircuitRequests::serve(const DescribeCircuit& request, const Call& call) {
    finder_.with_circuit(request.name, call,
                         [respond = call.respond](CircuitRecord& circuit) { respond(circuit.status()); });
}

void CircuitRequests::serve(const AskVerifyingKey& request, const Call& call) {
    const CircuitFiles& files = circuits_.at(request.name).files;
    if (files.header.key() == nullptr)
        fail(Fault::job, "circuit '{}' is a KZG setup, which has no verification key", request.name);
    host_.prepare(call.respond, [key = files.key, respond = call.respond] {
        return [respond, text = VerifyingKeyText{export_verifying_key(key.map()), key.sha256()}] { respond(text); };
    });
}

void CircuitRequests::serve(const RemoveCircuit& request, const Call& call) {
    check_is_not_declared(request.name);
    registry_.remove(circuits_.at(request.name));
    log_info("circuit '{}' is removed", request.name);
    host_.store->flush(then_done(call.respond));
}

void CircuitRequests::serve(const Preload& request, const Call& call) {
    finder_.with_circuit(request.name, call, [this, call](CircuitRecord& circuit) {
        Rights::check_may_preload(circuit.status(), call);
        if (const auto obstacle = circuit.obstacle()) obstacle->raise();
        registry_.await(circuit, call.respond);
    });
}

void CircuitRequests::serve(const Evict& request, const Call& call) {
    const CircuitRecord& circuit = circuits_.at(request.name);
    rights_.check_may_evict(circuit.status(), call);
    driver_.feed(KeyWanted{circuit.id, false});
    call.respond(Done{});
}

}  // namespace millrace::coordinator

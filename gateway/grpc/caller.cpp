#include "gateway/grpc/caller.hpp"

#include <poll.h>

namespace millrace::rpc {

client::Client Caller::connect(std::optional<Clock::time_point> deadline) const {
    const auto hook = [this, deadline](int descriptor, client::Timeout timeout) {
        return wait(descriptor, timeout, deadline);
    };
    return {cluster, {.wait = hook}, protocol::AsGateway{user}};
}

bool Caller::wait(int descriptor, client::Timeout timeout, std::optional<Clock::time_point> deadline) const {
    // gRPC gives no descriptor that signals a hang-up, so poll for one.
    constexpr int turn_ms = 50;
    for (const auto start = Clock::now(); !timeout || Clock::now() - start < *timeout;) {
        if (has_hung_up()) throw HungUp();
        if (pollfd entry{descriptor, POLLIN, 0}; ::poll(&entry, 1, turn_ms) > 0) return true;
        if (deadline && Clock::now() >= *deadline) throw TimedOut();
    }
    return false;
}

protocol::Status Caller::status() const { return connect().status(); }

protocol::JobSummary Caller::summary_of(const std::string& job, std::optional<Clock::time_point> deadline) const {
    return ask([&](client::Client& coordinator) { return coordinator.list_jobs({.only = job}).at(0); }, deadline);
}

protocol::CircuitStatus Caller::circuit_for(const std::string& id) const {
    return ask([&](client::Client& coordinator) {
        const protocol::Status status = coordinator.status();
        const protocol::CircuitStatus* known = find_circuit(status, id);
        protocol::CircuitStatus circuit = coordinator.describe_circuit(known != nullptr ? known->name : id);
        if (circuit.filecoin == id) return circuit;
        fail(Fault::job, "the circuit named '{0}' was not added with --filecoin {0}. Add it again with that flag", id);
    });
}

const protocol::CircuitStatus* find_circuit(const protocol::Status& status, const std::string& id) {
    const protocol::CircuitStatus* found = nullptr;
    for (const protocol::CircuitStatus& circuit : status.circuits) {
        if (circuit.filecoin == id && (found == nullptr || circuit.name == id)) found = &circuit;
    }
    return found;
}

}  // namespace millrace::rpc

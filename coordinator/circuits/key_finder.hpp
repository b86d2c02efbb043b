#pragma once

#include "coordinator/circuits/circuit_registry.hpp"
#include "coordinator/circuits/known_digests.hpp"

namespace millrace::coordinator {

/// Adds circuits automatically: for a key that a prover brings, and for a key in `filecoin_params`. Filecoin's keys
/// take tens of gigabytes, and few hosts need them all, so each is added when it is first named.
class KeyFinder {
public:
    KeyFinder(Host& host, CircuitTable& circuits, CircuitRegistry& registry)
        : host_(host), circuits_(circuits), registry_(registry) {}

    void serve(const protocol::FindCircuit& request, const Call& call);
    /// Gives `visit` the circuit of that name, or answers with why there is none.
    void with_circuit(const std::string& name, const Call& call, const std::function<void(CircuitRecord&)>& visit);

private:
    using Waiter = CircuitRecord::Waiter;

    void read_key_once(const std::string& name, const std::function<CircuitFiles()>& inspect, const Waiter& respond,
                       const std::function<void(const CircuitFiles&, const Waiter&)>& add);
    void add_folder_key(const std::string& name, const CircuitFiles& files, const Waiter& respond);

    Host& host_;
    CircuitTable& circuits_;
    CircuitRegistry& registry_;
    KnownDigests known_digests_;
    /// By circuit, the requests that wait while its key is read.
    std::map<std::string, std::vector<Waiter>> key_waiters_;
    std::uint64_t automatic_circuits_ = 0;
};

}  // namespace millrace::coordinator

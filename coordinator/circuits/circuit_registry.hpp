#pragma once

#include "coordinator/circuits/circuit_table.hpp"
#include "coordinator/scheduler_driver.hpp"

namespace millrace::coordinator {

/// Takes each circuit from its addition to its drop, keeping the table, the scheduler and the store in step.
/// After a call that changes a circuit, its record may be gone.
class CircuitRegistry {
public:
    using Waiter = CircuitRecord::Waiter;
    /// Why each circuit that could not be restored after a restart was lost.
    using Losses = std::map<protocol::CircuitId, protocol::Failure>;

    /// Proves the input with the circuit, and later tells why not, if it could not.
    using ProveSample = std::function<void(const CircuitRecord&, const CircuitFile&,
                                           std::function<void(const std::optional<protocol::Failure>&)>)>;

    CircuitRegistry(Host& host, SchedulerDriver& driver, CircuitTable& circuits, ProveSample prove_sample = nullptr)
        : host_(host), driver_(driver), circuits_(circuits), prove_sample_(std::move(prove_sample)) {}

    /// Restores the stored circuits. Removed ones are dropped only after `restore_jobs` has given them their jobs.
    void restore(std::vector<store::StoredCircuit> circuits, const std::function<void(const Losses&)>& restore_jobs);
    /// A working circuit of that name takes jobs until the new one is ready and stored, and stays if that fails.
    void add(const protocol::AddCircuit& request, CircuitFiles files, const Waiter& respond,
             NamedBy named_by = NamedBy::command);
    /// Throws unless a circuit may get these files without `AddCircuit::replaces`. It runs on any thread.
    static void check_replacement(const CircuitRecord& old, const CircuitFiles& files);
    /// Loads the circuit if it is evicted, and answers once it is ready.
    void await(CircuitRecord& circuit, const Waiter& respond);
    /// Also ends a replacement that is under way.
    void remove(CircuitRecord& circuit);
    /// Replaces the circuit with a fresh one made from the same files, unless it has been removed.
    void renew(CircuitRecord& circuit);

    /// While the token lasts, the circuit stays even if it is removed.
    std::shared_ptr<void> hold(protocol::CircuitId id);
    /// Kept files that no circuit needs are erased when the last of these tokens is gone.
    std::shared_ptr<void> hold_kept_files();

    void execute(const scheduler::CircuitReady& command);
    void execute(const scheduler::CircuitEvicted& command);
    void execute(const scheduler::LoadPostponed& command);
    void execute(const scheduler::CircuitFailed& command);
    void execute(const scheduler::CircuitDropped& command);

private:
    void start(protocol::CircuitId id);
    Waiter store_circuit(const CircuitRecord& circuit, const Waiter& respond);
    void update(CircuitRecord& circuit, const protocol::AddCircuit& request, CircuitFiles files, const Waiter& respond);
    void try_successor(CircuitRecord& successor);
    void store_successor(CircuitRecord& successor);
    void succeed(CircuitRecord& successor);
    void withdraw_successor(const std::string& name);
    void retire(CircuitRecord& circuit);

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    ProveSample prove_sample_;
    std::uint64_t kept_file_holds_ = 0;
};

}  // namespace millrace::coordinator

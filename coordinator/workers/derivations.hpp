#pragma once

#include "coordinator/circuits/circuit_table.hpp"
#include "coordinator/host.hpp"
#include "coordinator/scheduler/events.hpp"
#include "coordinator/workers/worker_hub.hpp"

namespace millrace::coordinator {

/// Has one key at a time derived for the GPU workers that want one, keeps the files, and hands them out. The workers
/// decide what is worth deriving and using, and the scheduler knows nothing of it.
class Derivations {
public:
    Derivations(Host& host, WorkerHub& hub, CircuitTable& circuits);

    /// The worker has been given the circuit's files, and is about to load its key.
    void on_key_given(protocol::WorkerId worker, const std::string& device, protocol::CircuitId circuit);
    void forget_worker(protocol::WorkerId worker);
    /// False if the report is for someone else.
    bool take(protocol::WorkerId worker, const protocol::Report& report);

    void serve(const protocol::Optimise& request, const Call& call);
    void execute(const scheduler::CircuitEvicted& command) { forget_circuit(command.circuit); }
    void execute(const scheduler::CircuitDropped& command);

private:
    /// Requests that wait for the workers' states.
    struct Poll {
        std::vector<Responder> askers;
        std::set<protocol::WorkerId> awaited;
        std::optional<protocol::Optimisation> lowest;
    };

    struct Entry {
        /// With their devices.
        std::map<protocol::WorkerId, std::string> holders;
        std::set<protocol::WorkerId> wanting;
        Poll poll;
        /// Why its last derivation failed, until an operator has been told.
        std::optional<protocol::Failure> failure;
        std::chrono::steady_clock::time_point failed_at;
    };

    struct Running {
        protocol::WorkerId worker;
        protocol::CircuitId circuit;
        std::string content;
    };

    [[nodiscard]] bool is_enabled() const { return host_.state && host_.settings.precompute; }
    [[nodiscard]] std::string content_of(protocol::CircuitId circuit) const {
        return circuits_.at(circuit).files.content(false);
    }
    void on_ended(protocol::WorkerId worker, const protocol::DerivationEnded& report);
    void on_judged(protocol::WorkerId worker, const protocol::DerivedKeyJudged& report);
    void on_state(protocol::WorkerId worker, const protocol::KeyState& report);
    void on_wanted(protocol::WorkerId worker, protocol::CircuitId circuit);
    [[nodiscard]] store::DerivedKeys::Verdict verdict_of(protocol::WorkerId worker, protocol::CircuitId circuit) const;
    /// To each of them whose device has not rejected it. False if there is no file.
    bool hand_out(protocol::CircuitId circuit, const std::map<protocol::WorkerId, std::string>& workers);
    void serve_wants();
    void give_up(protocol::CircuitId circuit, const protocol::Failure& failure);
    static void answer_if_complete(Poll& poll);
    void forget_circuit(protocol::CircuitId circuit);

    Host& host_;
    WorkerHub& hub_;
    CircuitTable& circuits_;
    std::map<protocol::CircuitId, Entry> entries_;
    std::optional<Running> running_;
};

}  // namespace millrace::coordinator

#pragma once

#include <map>
#include <mutex>

#include "common/protocol/worker_link.hpp"
#include "gpu_worker/circuit.hpp"
#include "gpu_worker/derivation/key_trial.hpp"
#include "gpu_worker/key_cache.hpp"
#include "gpu_worker/task_threads.hpp"

namespace millrace::gpu_worker {

/// Derives a worker's keys, tries them, and keeps each circuit's key in the form that is faster. Thread-safe.
class KeyOptimiser {
public:
    using Open = std::shared_ptr<const Circuit>;

    struct Hooks {
        /// Has the circuit's key loaded again, later, if it `is_in_wrong_form`.
        std::function<void(const Open&)> reload;
        /// Runs the work as a partition on the circuit's key, and waits for it.
        std::function<ProofBytes(const Open&, std::span<const std::byte> probe)> prove_probe;
        std::function<bool()> is_device_busy, is_loading;
    };

    KeyOptimiser(protocol::WorkerLink& link, Backend& backend, KeyCache& keys, Hooks hooks)
        : link_(link), backend_(backend), keys_(keys), hooks_(std::move(hooks)) {}

    /// Orders about a circuit that is not open, or that is a setup, change nothing.
    void open(const Open& circuit);
    void close(protocol::CircuitId circuit);
    [[nodiscard]] bool is_open(const Circuit& circuit);
    void obey(const protocol::DeriveKey& order, std::vector<Descriptor>& files);
    void obey(const protocol::OpenDerivedKey& order, std::vector<Descriptor>& files);
    void obey(const protocol::HastenKey& order);

    /// On the CPU, a derived key's extra bases come out of the memory that has been lent. The back end gets the rest.
    void lend_memory(std::uint64_t bytes);

    /// Null if the ordinary key should be used, which is also so if the derived one fails to load.
    std::unique_ptr<LoadedKey> load_derived(const Circuit& circuit, const SharedCopySource& copies);
    [[nodiscard]] bool is_in_wrong_form(protocol::CircuitId circuit);
    void record(protocol::CircuitId circuit, const KeyTrial::Sample& sample);

private:
    struct Entry {
        Open circuit;
        KeyTrial trial;
        Descriptor derived_file = {};
        /// Whether that file has given the ordinary key's proof on this device.
        bool is_checked = false;
        /// After a load that failed for want of room, the derived key waits until then.
        std::chrono::steady_clock::time_point postponed_until = {};
        std::uint64_t proofs = 0;
        /// What the derived key has taken from the loan. On a GPU it is never more than 0.
        std::optional<std::uint64_t> borrowed_bytes = std::nullopt;
        /// Whether the key has proved since it was loaded, and so has begun its tables.
        bool has_proved = false;
        bool is_hastened = false;
        std::string why_unused = {};
    };

    struct Derivation {
        protocol::CircuitId circuit = 0;
        std::stop_source stop;
        DerivationControl control;
    };

    Entry* find(protocol::CircuitId circuit);
    void derive(const Open& circuit, const Descriptor& draft, Descriptor matrices, DerivationControl& control);
    void fall_back(Entry& entry, const Error& error);
    void conclude(Entry& entry);
    void share_loan();
    void pass_on_loan();
    void reload_if_wrong(const Entry& entry);
    protocol::Optimisation state_of(const Entry& entry);

    protocol::WorkerLink& link_;
    Backend& backend_;
    KeyCache& keys_;
    Hooks hooks_;
    /// The first is held while the back end gives memory back, which can be slow.
    std::mutex lending_mutex_, mutex_;
    std::map<protocol::CircuitId, Entry> entries_;
    std::uint64_t loan_bytes_ = 0;
    std::shared_ptr<Derivation> derivation_;
    /// Made when first needed.
    std::optional<TaskThreads> deriver_;
};

}  // namespace millrace::gpu_worker

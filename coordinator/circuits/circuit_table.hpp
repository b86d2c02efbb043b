#pragma once

#include <functional>
#include <map>

#include "coordinator/circuits/circuit_files.hpp"

namespace millrace::coordinator {

/// Who chose a circuit's name.
enum class NamedBy : std::uint8_t { command, coordinator, configuration };

struct CircuitRecord {
    protocol::CircuitId id = 0;
    std::string name;
    CircuitFiles files;
    protocol::SharedDescriptor matrices;
    /// Only for a .params key. Only a private cluster decodes a key after the circuit has been added.
    protocol::SharedDescriptor decoded_key, densities;
    /// Whether proofs have borne out a producer's densities. Wrong densities can still have the right counts.
    enum class Densities : std::uint8_t { untried, doubted, confirmed } densities_state = Densities::untried;
    NamedBy named_by = NamedBy::command;
    /// A new version loads beside the circuit that has its name, proves any sample, is stored, and only then takes the
    /// name.
    enum class Succession : std::uint8_t { none, loading, sampling, storing } succession = Succession::none;
    /// The default for jobs that give no priority.
    protocol::Priority priority = protocol::Priority::normal;
    /// True until the circuit is first ready.
    bool is_new = false;
    bool ready = false, evicted = false, removed = false;
    /// The scheduler is told of a removal only once no job is in admission and no farm job needs the circuit here.
    std::uint64_t jobs_in_admission = 0;
    bool lingers = false;
    /// The current stage of preparation, for display.
    std::string stage;
    std::optional<protocol::Failure> failure;
    /// Requests that wait for it to load. Each gets `Progress`, and then `Done` or a `Failure`.
    using Waiter = std::function<void(const protocol::Reply&)>;
    std::vector<Waiter> waiters;

    [[nodiscard]] bool is_successor() const { return succession != Succession::none; }
    [[nodiscard]] protocol::CircuitStatus status() const;
    [[nodiscard]] store::StoredCircuit stored() const;
    /// Why it takes no more jobs: it has failed, or a file that it holds open has been written to.
    [[nodiscard]] std::optional<protocol::Failure> obstacle() const;
    /// The failure to report when one of the circuit's files has changed.
    [[nodiscard]] protocol::Failure changed(const CircuitFile& file) const;
};

/// Circuits by id, and by name until they are removed.
class CircuitTable {
public:
    /// If another circuit has the name, or this one has a sample, it begins as a successor.
    CircuitRecord& add(const std::string& name, CircuitFiles files);
    CircuitRecord& restore(const store::StoredCircuit& stored, CircuitFiles files);
    /// No new circuit will have this id or a lower one.
    void reserve_id(protocol::CircuitId id) { next_id_ = std::max(next_id_, id + 1); }
    void unname(CircuitRecord& circuit) {
        if (!circuit.is_successor()) ids_.erase(circuit.name);
        circuit.removed = true;
    }
    /// Gives a successor its name, which must be free.
    void promote(CircuitRecord& circuit) {
        circuit.succession = CircuitRecord::Succession::none;
        ids_.emplace(circuit.name, circuit.id);
    }
    /// The name must be free.
    void rename(CircuitRecord& circuit, const std::string& name);
    void erase(protocol::CircuitId id) { records_.erase(id); }

    CircuitRecord* find(protocol::CircuitId id);
    CircuitRecord* find(const std::string& name);
    /// Finds a named, working circuit whose key has this stamp or this hash. Prefers an operator's circuit to an
    /// automatic one.
    CircuitRecord* find_by_key(const FileStamp& stamp, const std::string& sha256, const std::string& preferred = "");
    CircuitRecord* find_automatic(const std::string& sha256);
    /// The version that is loading to take this name, if any.
    CircuitRecord* find_successor(const std::string& name);
    /// Throws if there is none.
    CircuitRecord& at(protocol::CircuitId id) { return records_.at(id); }
    CircuitRecord& at(const std::string& name);

    /// The names in `KeptFiles` of all circuits' files.
    [[nodiscard]] std::set<std::string> kept_names() const;

    [[nodiscard]] const std::map<protocol::CircuitId, CircuitRecord>& all() const { return records_; }
    /// Those that are not removed, in order of name.
    [[nodiscard]] std::vector<const CircuitRecord*> named() const;

private:
    std::map<protocol::CircuitId, CircuitRecord> records_;
    std::map<std::string, protocol::CircuitId> ids_;
    protocol::CircuitId next_id_ = 1;
};

}  // namespace millrace::coordinator

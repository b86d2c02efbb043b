#pragma once

#include <map>

#include "common/formats/key_header.hpp"
#include "coordinator/connection.hpp"
#include "coordinator/scheduler/scheduler.hpp"
#include "coordinator/store/kept_files.hpp"
#include "coordinator/store/store.hpp"
#include "coordinator/watched_file.hpp"

namespace millrace::coordinator {

/// A circuit's files, checked against each other.
struct CircuitFiles {
    WatchedFile key;
    std::optional<WatchedFile> r1cs, source_file;
    std::optional<protocol::WitnessSource> source;
    KeyHeader header;
    /// Empty in a private cluster.
    std::string key_sha256, r1cs_sha256, source_sha256;
    std::string key_kept_name, r1cs_kept_name, source_kept_name;

    /// Takes the files that `AddCircuit` carries. With `hash`, it reads them whole.
    static CircuitFiles inspect(const protocol::AddCircuit& request, const std::vector<Descriptor>& files, bool hash);

    /// Throws `Fault::job` if a file is gone or has changed.
    static CircuitFiles reopen(const store::StoredCircuit& stored, const store::KeptFiles& kept);

    /// Keeps each file, unless one of `kept_names` has its content.
    void keep(const store::KeptFiles& kept, const std::set<std::string>& kept_names);

    /// Takes over the .r1cs and the witness source that only `old` has. False if nothing then differs from `old`.
    bool extend(const CircuitFiles& old);

    /// A .params says nothing of the constraints, so without an .r1cs only producers can use it.
    [[nodiscard]] bool producers_only() const { return header.format == KeyFormat::params && !r1cs; }
    /// The hashes of the files that decide what a job gives. Hosts that agree on them can do each other's jobs.
    [[nodiscard]] std::string content(bool with_source) const {
        return key_sha256 + (header.format == KeyFormat::params ? "-" + r1cs_sha256 : "") +
               (with_source ? "+" + source_sha256 : "");
    }
    /// `decodes_in_memory`: whether a decoded key counts against the budget.
    [[nodiscard]] scheduler::CircuitNeeds needs(const scheduler::Settings& settings, bool decodes_in_memory) const;
};

struct CircuitRecord {
    protocol::CircuitId id = 0;
    std::string name;
    CircuitFiles files;
    protocol::SharedDescriptor matrices;
    /// Of a .params.
    protocol::SharedDescriptor decoded_key, densities;
    /// What a producer's densities have given so far. Wrong ones can have the right counts.
    enum class Densities : std::uint8_t { untried, doubted, confirmed } densities_state = Densities::untried;
    /// Whether the coordinator chose its name.
    bool automatic = false;
    /// For jobs that name none.
    protocol::Priority priority = protocol::Priority::normal;
    /// Until it has first been ready.
    bool is_new = false;
    bool ready = false, evicted = false, removed = false;
    /// The scheduler hears that it is removed only once these are over, and once a farm's jobs no longer need it here.
    std::uint64_t jobs_in_admission = 0;
    bool lingers = false;
    /// For people: how far its preparation has come, while it lasts.
    std::string stage;
    std::optional<protocol::Failure> failure;
    /// Requests that wait for it to load. Each gets `Progress`, and then `Done` or a `Failure`.
    using Waiter = std::function<void(const protocol::Reply&)>;
    std::vector<Waiter> waiters;

    [[nodiscard]] protocol::CircuitStatus status() const;
    [[nodiscard]] store::StoredCircuit stored() const;
    /// Why it takes no more jobs: it has failed, or its key is no longer the one on disk.
    [[nodiscard]] std::optional<protocol::Failure> obstacle() const;
    /// What to say when `file`, one of its own, has changed.
    [[nodiscard]] protocol::Failure changed(const WatchedFile& file) const;
};

/// Circuits by id, and by name until they are removed.
class CircuitTable {
public:
    /// The name must be free.
    CircuitRecord& add(const std::string& name, CircuitFiles files);
    CircuitRecord& restore(const store::StoredCircuit& stored, CircuitFiles files);
    /// No new circuit will have this id or a lower one.
    void reserve_id(protocol::CircuitId id) { next_id_ = std::max(next_id_, id + 1); }
    void unname(CircuitRecord& circuit) {
        ids_.erase(circuit.name);
        circuit.removed = true;
    }
    /// The name must be free.
    void rename(CircuitRecord& circuit, const std::string& name);
    void erase(protocol::CircuitId id) { records_.erase(id); }

    /// Null if there is none.
    CircuitRecord* find(protocol::CircuitId id);
    CircuitRecord* find(const std::string& name);
    /// A named circuit that takes jobs and has that very file, or that content. An operator's comes before an automatic
    /// one.
    CircuitRecord* find_by_key(const FileStamp& stamp, const std::string& sha256);
    CircuitRecord* find_automatic(const std::string& sha256);
    /// Throws if there is none.
    CircuitRecord& at(protocol::CircuitId id) { return records_.at(id); }
    CircuitRecord& at(const std::string& name);

    /// Of every circuit's files.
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

#pragma once

#include <map>

#include "common/formats/key_header.hpp"
#include "coordinator/connection.hpp"
#include "coordinator/scheduler/scheduler.hpp"
#include "coordinator/watched_file.hpp"

namespace millrace::coordinator {

/// A circuit's files, checked against each other.
struct CircuitFiles {
    WatchedFile key;
    std::optional<WatchedFile> r1cs;
    KeyHeader header;
    /// Empty in a private cluster.
    std::string key_sha256, r1cs_sha256;

    /// Takes the key, then the .r1cs if the request names one. With `hash`, it reads them whole.
    static CircuitFiles inspect(const protocol::AddCircuit& request, const std::vector<Descriptor>& files, bool hash);

    [[nodiscard]] scheduler::CircuitNeeds needs(const scheduler::Settings& settings) const;
};

struct CircuitRecord {
    protocol::CircuitId id = 0;
    std::string name;
    CircuitFiles files;
    protocol::SharedDescriptor matrices;
    /// For jobs that name none.
    protocol::Priority priority = protocol::Priority::normal;
    bool ready = false;
    std::optional<protocol::Failure> failure;
    /// `circuit add` commands that wait for it to load.
    std::vector<Responder> waiters;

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
    void unname(const CircuitRecord& circuit) { ids_.erase(circuit.name); }
    void erase(protocol::CircuitId id) { records_.erase(id); }

    /// Null if there is none.
    CircuitRecord* find(protocol::CircuitId id);
    CircuitRecord* find(const std::string& name);
    /// Throws if there is none.
    CircuitRecord& at(protocol::CircuitId id) { return records_.at(id); }
    CircuitRecord& at(const std::string& name);

    /// Of the named ones, in order of name.
    [[nodiscard]] std::vector<protocol::CircuitStatus> status() const;

private:
    std::map<protocol::CircuitId, CircuitRecord> records_;
    std::map<std::string, protocol::CircuitId> ids_;
    protocol::CircuitId next_id_ = 1;
};

}  // namespace millrace::coordinator

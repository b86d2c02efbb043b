#pragma once

#include "common/filecoin/shape.hpp"
#include "common/formats/key_header.hpp"
#include "common/protocol/client_messages.hpp"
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
    /// Instead of an .r1cs and a source.
    std::optional<filecoin::Shape> filecoin;
    /// If the cluster took the key from `filecoin_params`, this tells that file from any that may replace it.
    std::string folder_stamp;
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

    /// Takes over the .r1cs, the witness source or the Filecoin circuit that only `old` has. False if nothing then
    /// differs from `old`.
    bool extend(const CircuitFiles& old);

    /// A .params says nothing of the constraints, so on its own only producers can use it.
    [[nodiscard]] bool producers_only() const { return header.format == KeyFormat::params && !r1cs && !filecoin; }
    /// Empty unless it is one of Filecoin's.
    [[nodiscard]] std::string filecoin_id() const { return filecoin ? filecoin->id() : ""; }
    /// For its jobs, unless someone says otherwise. A late PoSt costs its miner money.
    [[nodiscard]] protocol::Priority usual_priority() const;
    /// The hashes of the files that decide what a job gives. Hosts that agree on them can do each other's jobs.
    [[nodiscard]] std::string content(bool with_source) const {
        return key_sha256 + (header.format == KeyFormat::params ? "-" + r1cs_sha256 + filecoin_id() : "") +
               (with_source ? "+" + source_sha256 : "");
    }
    /// `decodes_in_memory`: whether a decoded key counts against the budget.
    [[nodiscard]] scheduler::CircuitNeeds needs(const scheduler::Settings& settings, bool decodes_in_memory) const;
};

}  // namespace millrace::coordinator

#pragma once

#include "common/filecoin/shape.hpp"
#include "common/formats/format_table.hpp"
#include "common/protocol/client_messages.hpp"
#include "coordinator/circuits/circuit_file.hpp"
#include "coordinator/scheduler/scheduler.hpp"
#include "coordinator/store/kept_files.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

/// A circuit's files, checked against each other.
struct CircuitFiles {
    CircuitFile key;
    /// `source_data` is the PROGRAM.dat that circom's generator has beside it.
    std::optional<CircuitFile> r1cs, source_file, source_data;
    std::optional<protocol::WitnessSource> source;
    /// Instead of an .r1cs and a source.
    std::optional<filecoin::Shape> filecoin;
    /// If the key came from `filecoin_params`: that file's stamp, which shows when the file has been replaced.
    std::string folder_stamp;
    CircuitHeader header;
    /// An input that must give a proof before the circuit takes jobs. It is never kept.
    std::optional<CircuitFile> sample;
    /// Until the key has been decoded, after which that holds it.
    std::optional<CircuitFile> vkey;

    /// Takes the files that `AddCircuit` carries, and reads their headers.
    static CircuitFiles inspect(const protocol::AddCircuit& request, const std::vector<Descriptor>& files);
    /// Throws `Fault::job` or `Fault::input` if a copy is gone, or its header is damaged.
    static CircuitFiles reopen(const store::StoredCircuit& stored, const store::KeptFiles& kept);
    /// Puts the cluster's own copies in the files' place.
    void keep(const store::KeptFiles& kept, const ShowStage& show);
    /// What a private cluster does instead, since no worker gets a `vkey`.
    void decode_with_vkey(const ShowStage& show);

    /// Whether this key is at the same path as `old`'s, and so may replace it without `--replace`.
    [[nodiscard]] bool is_rebuild_of(const CircuitFiles& old) const;
    /// For a new version of the circuit `name`. The same key, or a rebuilt one, inherits the files that it was not
    /// given.
    /// Those would be stale for any other key, which is refused if it would take fewer kinds of job than `old`.
    void succeed(const CircuitFiles& old, const std::string& name);
    /// Throws unless the circuit `name` could take its sample as a job, or has none.
    void check_sample(const std::string& name) const;
    /// Whether both have the same copies, for the same use.
    [[nodiscard]] bool is(const CircuitFiles& other) const;
    /// The key, and whichever optional files are present.
    [[nodiscard]] std::vector<const CircuitFile*> all() const;
    [[nodiscard]] bool has_program() const { return source && source->kind == protocol::WitnessSource::Kind::program; }

    [[nodiscard]] bool lacks_constraints() const {
        return header.key() != nullptr && !format_of(header.format).holds_constraints;
    }
    /// Whether the constraints are unknown, so that the cluster cannot synthesise and only producers can give it work.
    [[nodiscard]] bool producers_only() const { return lacks_constraints() && !r1cs && !filecoin; }
    [[nodiscard]] bool awaits_densities() const { return producers_only() && format_of(header.format).needs_densities; }
    /// Empty unless it is one of Filecoin's.
    [[nodiscard]] std::string filecoin_id() const { return filecoin ? filecoin->id() : ""; }
    /// The default priority of the circuit's jobs. A PoSt's is higher, because a late one costs its miner money.
    [[nodiscard]] protocol::Priority usual_priority() const;
    /// The hashes of the files that decide what a job gives. Hosts that agree on them can do each other's jobs.
    [[nodiscard]] std::string content(bool with_source) const {
        return key.sha256() + (lacks_constraints() ? "-" + (r1cs ? r1cs->sha256() : "") + filecoin_id() : "") +
               (with_source ? "+" + source_file->sha256() : "");
    }
    [[nodiscard]] scheduler::CircuitNeeds needs(const scheduler::Settings& settings) const;

private:
    /// Takes over the .r1cs, the witness source or the Filecoin circuit that only `old` has. A file that is outdated is
    /// read again from its origin.
    void inherit(const CircuitFiles& old);
};

inline BatchSize largest_batch(const KzgShape& setup) {
    return {full_batch.polynomials, std::max(full_batch.scalars, setup.points)};
}

}  // namespace millrace::coordinator

#pragma once

#include "common/matrices/matrices.hpp"
#include "common/protocol/worker_messages.hpp"
#include "synth_worker/filecoin/native_circuit.hpp"

namespace millrace::synth_worker {

/// A circuit's files. Each is mapped by the first task that needs it, so that a failure can be reported to a job.
class Circuit {
public:
    Circuit(protocol::OpenCircuit names, std::vector<Descriptor> files)
        : names_(std::move(names)), files_(std::move(files)) {}

    [[nodiscard]] const protocol::OpenCircuit& names() const { return names_; }

    [[nodiscard]] const std::string& key_name() const { return names_.key_name; }
    [[nodiscard]] MappedFile map_key() const { return {files_.at(0).duplicate(), names_.key_name}; }
    [[nodiscard]] std::optional<MappedFile> map_r1cs() const;
    /// The witness source, and then its data if it has any.
    [[nodiscard]] std::span<const Descriptor> source_files() const {
        return std::span(files_).subspan(names_.r1cs_name ? 2 : 1);
    }
    /// The total size of the circuit's files.
    [[nodiscard]] std::uint64_t size_bytes() const;
    /// Compares the key and the .r1cs with their checksums. A witness source is compared whenever it is opened.
    void verify() const;

    void set_matrices(Descriptor file) { matrices_file_ = std::move(file); }
    const Matrices& matrices();

    /// Null unless the circuit is one of Filecoin's, which have neither matrices nor a witness source.
    const filecoin::NativeCircuit* native();

    [[nodiscard]] bool has_source() const { return names_.source.has_value(); }

    /// Whether a job's file is for the source, and not a .wtns.
    [[nodiscard]] bool takes_as_input(const MappedFile& file) const;

private:
    protocol::OpenCircuit names_;
    std::vector<Descriptor> files_;

    Descriptor matrices_file_;
    std::optional<Matrices> matrices_;

    std::optional<filecoin::NativeCircuit> native_;
};

}  // namespace millrace::synth_worker

#pragma once

#include "common/formats/format_table.hpp"
#include "common/matrices/matrices.hpp"
#include "gpu_worker/backend/loaded_key.hpp"
#include "gpu_worker/derivation/point_passes.hpp"

namespace millrace {

/// Gives the proof that the ordinary key makes of a probe.
using ProveProbe = std::function<ProofBytes(std::span<const std::byte> probe)>;

/// Derives a key into an empty file that is open for reading and writing. All large arrays lie in the file meanwhile,
/// so the host can page them out. `matrices` may be null. The file is durable on return.
void write_derived_key(const Descriptor& file, const AnyProvingKey& key, const Matrices* matrices,
                       const ProveProbe& prove_ordinarily, Backend& backend, DerivationControl& control);

/// A file that `write_derived_key` wrote. It is a cache, so a release may change its format along with its magic.
class DerivedFile {
public:
    /// Reads it all. Throws `Fault::input` if it is damaged, or of another format.
    explicit DerivedFile(Descriptor file);

    /// The derived form of the key, which borrows this file too. Throws `Fault::input` if their sizes differ.
    [[nodiscard]] AnyProvingKey applied_to(const AnyProvingKey& key) const;
    /// Throws `Fault::job` unless the loaded derived key gives the proof that the ordinary one gave.
    void check(LoadedKey& loaded) const;

private:
    MappedFile file_;
};

}  // namespace millrace

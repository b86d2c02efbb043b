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

/// The derived key itself is at fault, and not the host or the moment.
struct BadDerivedKey : Error {
    BadDerivedKey(const std::string& message, bool wrong) : Error(Fault::input, message), is_wrong(wrong) {}

    /// Its file is intact, so deriving it again would not help.
    bool is_wrong;
};

/// A file that `write_derived_key` wrote. It is a cache, so a release may change its format along with its magic.
class DerivedFile {
public:
    /// Reads it all. Throws `BadDerivedKey` if it is damaged, or of another format.
    explicit DerivedFile(Descriptor file);

    /// The derived form of the key, which borrows this file too. Throws `BadDerivedKey` if their sizes differ.
    [[nodiscard]] AnyProvingKey applied_to(const AnyProvingKey& key) const;
    /// Throws `BadDerivedKey` unless the loaded derived key gives the proof that the ordinary one gave.
    void check(LoadedKey& loaded) const;

private:
    MappedFile file_;
};

}  // namespace millrace

#pragma once

#include "common/os/mapped_file.hpp"
#include "gpu_worker/derivation/derived_file.hpp"
#include "gpu_worker/groth16/prover.hpp"
#include "gpu_worker/kzg/committer.hpp"

namespace millrace::gpu_worker {

/// The key borrows the files. `densities` is null unless its format needs them.
AnyProvingKey read_any_key(const MappedFile& key, const MappedFile* densities);

/// Makes a proving key resident, whatever its format and curve. Throws if the file changes meanwhile.
std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& key,
                                    const SharedCopySource& copies = private_copy);

/// The same for a key that holds no constraints, once it is decoded.
std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& decoded, const MappedFile& densities,
                                    const SharedCopySource& copies = private_copy);

/// The same for either kind, to make only a few proofs. It keeps the file mapped, and they are invalid if that changes.
std::unique_ptr<Prover> load_brief_prover(Backend& backend, MappedFile key, const MappedFile* densities,
                                          const SharedCopySource& copies = private_copy);

/// The same for either kind in its derived form.
std::unique_ptr<Prover> load_derived_prover(Backend& backend, const MappedFile& key, const MappedFile* densities,
                                            const DerivedFile& derived, const SharedCopySource& copies = private_copy);

/// Of the setup's first `points`. It keeps the file mapped.
std::unique_ptr<Committer> load_committer(Backend& backend, MappedFile setup, std::uint64_t points);

}  // namespace millrace::gpu_worker

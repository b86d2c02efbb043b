#pragma once

#include "common/os/mapped_file.hpp"
#include "gpu_worker/groth16/prover.hpp"

namespace millrace::gpu_worker {

/// Makes a key file resident, on whichever curve it is. Throws if the file changes meanwhile.
std::unique_ptr<Prover> load_prover(Backend& backend, const MappedFile& key,
                                    const SharedCopySource& copies = private_copy);

}  // namespace millrace::gpu_worker

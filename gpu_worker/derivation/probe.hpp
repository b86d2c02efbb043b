#pragma once

#include "common/matrices/matrices.hpp"
#include "gpu_worker/backend/loaded_key.hpp"

namespace millrace {

// A probe is a made-up partition, the same every time. It satisfies no circuit, but a derived key must still give the
// very proof for it that the ordinary key gives. No value of the witness is zero, so every base takes part.

/// The most that `write_probe` needs.
std::uint64_t max_probe_bytes(std::uint64_t wires, std::uint64_t domain_size, const Matrices* matrices);

/// Writes it as one segment, and returns the part that it took. Its rows follow from the `matrices`, if there are any.
template <class Fr>
std::span<const std::byte> write_probe(std::span<std::byte> memory, std::uint64_t wires, std::uint64_t domain_size,
                                       const Matrices* matrices);

ProofBytes prove_probe(LoadedKey& key, std::span<const std::byte> probe);

}  // namespace millrace

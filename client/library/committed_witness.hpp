#pragma once

#include <millrace/millrace.h>

#include "client/library/partition_filler.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/circuit/shape.hpp"

namespace millrace::library {

/// Writes the witness vector of a circuit with commitments, as `WitnessLayout` has it. The arguments are those of
/// millrace_write_committed_witness.
void write_committed_witness(PartitionFiller& filler, const Groth16Shape& shape, UnalignedSpan<Scalar> wires,
                             std::span<const std::uint64_t> apart, Limb hash,
                             std::span<const millrace_commitment> commitments);

}  // namespace millrace::library

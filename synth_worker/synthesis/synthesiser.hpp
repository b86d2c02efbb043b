#pragma once

#include <cstdint>
#include <vector>

#include "common/segment/partition_shape.hpp"
#include "common/segment/writable_segments.hpp"
#include "synth_worker/synthesis/matrix_builder.hpp"

namespace millrace {

/// Turns witnesses into partitions, one at a time and on all threads. Keep it between jobs: it reuses its memory.
class Synthesiser {
public:
    /// Writes the witness, a and b (and c, in the plain form) into a lease's segments. A .wtns that is malformed,
    /// does not fit the key, has a value past the modulus or changes meanwhile is a `Fault::input`.
    SegmentUsage synthesise(const Matrices& matrices, const MappedFile& witness_file, VectorForm form,
                            WritableSegments segments, const SegmentTag& tag);

private:
    /// A copy of those witness values that are 32-bit signed integers modulo r.
    std::vector<std::int32_t> small_values_;
};

}  // namespace millrace

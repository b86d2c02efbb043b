#pragma once

#include <span>
#include <vector>

#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"
#include "gpu_worker/cpu/table_plan.hpp"

namespace millrace {

/// One addition of a precomputed multiple.
struct Digit {
    std::uint32_t multiple;
    /// Within its range of buckets.
    std::uint16_t bucket;
    bool negated;
};

/// What one sum sorts its terms in.
struct MsmMemory {
    HostBuffer<std::uint32_t> terms;
    HostBuffer<Digit> digits;
};

/// The digits of a table's bases, grouped into ranges of buckets. A range fits a core's cache however wide the
/// windows are, and threads that take different ranges repeat no reduction.
class SortedDigits {
public:
    /// `memory` has room for every multiple of the plan.
    SortedDigits(const TablePlan& plan, std::span<const std::uint32_t> scalar_of_base,
                 std::span<const SignedScalar> scalars, std::size_t wanted_ranges, std::span<Digit> memory);

    [[nodiscard]] unsigned log_range() const { return log_range_; }
    [[nodiscard]] std::size_t range_count() const { return range_count_; }
    /// Each chunk of the bases is sorted apart.
    [[nodiscard]] std::size_t chunk_count() const { return starts_.size() / (range_count_ + 2); }

    [[nodiscard]] std::span<const Digit> of(std::size_t range, std::size_t chunk) const {
        const std::uint32_t* const start = &starts_[chunk * (range_count_ + 2) + range];
        return digits_.subspan(start[0], start[1] - start[0]);
    }

private:
    unsigned log_range_;
    std::size_t range_count_;
    std::span<const Digit> digits_;
    /// For each chunk, where each range starts, then where the zero digits start and end.
    std::vector<std::uint32_t> starts_;
};

}  // namespace millrace

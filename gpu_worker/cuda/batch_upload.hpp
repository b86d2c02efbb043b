#pragma once

#include <vector>

#include "common/segment/batch_view.hpp"
#include "gpu_worker/cuda/kernels/batch_kernels.hpp"
#include "gpu_worker/cuda/pinned_segments.hpp"

namespace millrace::cuda {

/// The most words between a batch's pieces that are uploaded: a header and the padded lengths of each merged job.
constexpr std::uint64_t max_gap_places(const BatchSize& limit) {
    return 2 * max_merged_batches + limit.polynomials * sizeof(std::uint32_t) / sizeof(Scalar);
}

/// The copies that take a batch's scalars to the device. Neighbours in a segment travel in one copy, along with what
/// lies between them, if that falls between two polynomials.
class BatchUpload {
public:
    /// Sets `first_place` and `length` in a task for each polynomial.
    BatchUpload(const BatchView& batch, const PinnedSegments& segments, std::uint64_t gap_places,
                PolynomialTask* tasks);

    [[nodiscard]] std::uint64_t places() const { return copies_.back().place + copies_.back().count; }

    /// Copies the places from `begin` to `end` to the start of `buffer`.
    void send(const Stream& stream, std::uint64_t begin, std::uint64_t end, Scalar* buffer) const;

private:
    struct Copy {
        const Scalar* source;
        std::uint64_t place;
        std::uint64_t count;
    };

    std::vector<Copy> copies_;
};

}  // namespace millrace::cuda

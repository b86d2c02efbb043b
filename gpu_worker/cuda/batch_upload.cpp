#include "gpu_worker/cuda/batch_upload.hpp"

#include <algorithm>

#include "common/base/check.hpp"

namespace millrace::cuda {

BatchUpload::BatchUpload(const BatchView& batch, const PinnedSegments& segments, std::uint64_t gap_places,
                         PolynomialTask* tasks) {
    std::size_t started = 0;
    std::uint64_t unplaced = 0;  // Of the polynomial that was started last.
    const auto join = [&](std::span<const Scalar> piece) {
        Copy& last = copies_.back();
        // It wraps for a piece that lies before the last.
        const std::uintptr_t gap_bytes =
            reinterpret_cast<std::uintptr_t>(piece.data()) - reinterpret_cast<std::uintptr_t>(last.source + last.count);
        const std::uint64_t gap = gap_bytes / sizeof(Scalar);
        if (gap_bytes % sizeof(Scalar) != 0 || gap > (unplaced == 0 ? gap_places : 0)) return false;
        // Two segments may be neighbours in memory, but no copy may span them.
        if (!segments.holds(last.source, piece.data() + piece.size())) return false;
        gap_places -= gap;
        last.count += gap + piece.size();
        return true;
    };

    for (const std::span<const Scalar> piece : batch.pieces) {
        if (copies_.empty() || !join(piece))
            copies_.push_back({piece.data(), copies_.empty() ? 0 : places(), piece.size()});
        for (std::uint64_t left = piece.size(); left > 0;) {
            if (unplaced == 0) {
                MILLRACE_CHECK(started < batch.lengths.size());
                tasks[started].first_place = places() - left;
                unplaced = tasks[started].length = batch.lengths[started];
                ++started;
            }
            const std::uint64_t taken = std::min(left, unplaced);
            left -= taken;
            unplaced -= taken;
        }
    }
    MILLRACE_CHECK(started == batch.lengths.size() && unplaced == 0);
}

void BatchUpload::send(const Stream& stream, std::uint64_t begin, std::uint64_t end, Scalar* buffer) const {
    for (const Copy& copy : copies_) {
        const std::uint64_t from = std::max(begin, copy.place);
        const std::uint64_t to = std::min(end, copy.place + copy.count);
        if (from < to)
            stream.upload(buffer + (from - begin), copy.source + (from - copy.place), (to - from) * sizeof(Scalar));
    }
}

}  // namespace millrace::cuda

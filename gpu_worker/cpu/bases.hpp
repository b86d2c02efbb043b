#pragma once

#include <atomic>
#include <functional>
#include <numeric>
#include <vector>

#include "common/algebra/point.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"

namespace millrace {

/// An MSM's bases, aligned and without those at infinity, each with the index of its scalar.
template <class F>
class Bases {
public:
    struct Source {
        UnalignedSpan<Affine<F>> points;
        std::function<std::uint32_t(std::size_t point)> scalar_of;
    };

    /// `done_with` is told of each range of a source once it is copied.
    Bases(const std::vector<Source>& sources, const std::function<void(std::span<const std::byte>)>& done_with) {
        struct Chunk {
            const Source* source;
            std::size_t first, count;
        };
        std::vector<Chunk> chunks;
        for (const Source& source : sources) {
            for (std::size_t first = 0; first < source.points.size(); first += chunk_points) {
                chunks.push_back({&source, first, std::min(chunk_points, source.points.size() - first)});
            }
        }
        // Each chunk goes to the next free place, so that the file is read once and memory is touched only as far
        // as it is filled. The order of the bases does not matter.
        const auto add_count = [](std::size_t sum, const Chunk& chunk) { return sum + chunk.count; };
        const std::size_t most = std::accumulate(chunks.begin(), chunks.end(), std::size_t{0}, add_count);
        const std::span<Affine<F>> points = point_memory_.take(most);
        const std::span<std::uint32_t> scalars = index_memory_.take(most);
        std::atomic<std::size_t> filled = 0;
        parallel_for(chunks.size(), [&](std::size_t index) {
            const Chunk& chunk = chunks[index];
            const UnalignedSpan<Affine<F>> input = chunk.source->points.subspan(chunk.first, chunk.count);
            std::vector<std::uint32_t> finite;
            finite.reserve(input.size());
            for (std::uint32_t i = 0; i < input.size(); ++i) {
                if (!input[i].is_infinity()) finite.push_back(i);
            }
            std::size_t place = filled.fetch_add(finite.size());
            for (const std::uint32_t i : finite) {
                points[place] = input[i];
                scalars[place++] = chunk.source->scalar_of(chunk.first + i);
            }
            done_with(input.bytes());
        });
        points_ = points.first(filled);
        scalar_of_ = scalars.first(filled);
    }

    [[nodiscard]] std::size_t size() const { return points_.size(); }
    [[nodiscard]] std::span<const Affine<F>> points() const { return points_; }
    [[nodiscard]] std::span<const std::uint32_t> scalar_of() const { return scalar_of_; }

private:
    static constexpr std::size_t chunk_points = 1 << 14;

    HostBuffer<Affine<F>> point_memory_;
    HostBuffer<std::uint32_t> index_memory_;
    std::span<const Affine<F>> points_;
    std::span<const std::uint32_t> scalar_of_;
};

}  // namespace millrace

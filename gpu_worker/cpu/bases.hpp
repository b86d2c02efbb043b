#pragma once

#include <atomic>
#include <functional>
#include <numeric>
#include <vector>

#include "common/algebra/point.hpp"
#include "common/base/check.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"

namespace millrace {

/// An MSM's bases, each with the index of its scalar.
template <class F>
class Bases {
public:
    struct Source {
        UnalignedSpan<Affine<F>> points;
        std::function<std::uint32_t(std::size_t point)> scalar_of;
    };

    /// Where the points are: in one run of memory, or two.
    struct Places {
        std::uintptr_t first_run = 0, second_run = 0;
        std::size_t first_count = 0;

        [[nodiscard]] const std::byte* of(std::size_t base) const {
            return reinterpret_cast<const std::byte*>((base < first_count ? first_run : second_run) +
                                                      base * sizeof(Affine<F>));
        }
    };

    /// Leaves the points of one or two sources where they are, so those must outlive it. That is sooner done than a
    /// copy, and a little slower to use. A point at infinity gets `zero_scalar`, whose value must always be zero.
    static Bases in_place(const std::vector<Source>& sources, std::uint32_t zero_scalar,
                          const std::function<void(std::span<const std::byte>)>& done_with) {
        MILLRACE_CHECK(sources.size() == 1 || sources.size() == 2);
        const auto address = [](const Source& source) {
            return reinterpret_cast<std::uintptr_t>(source.points.bytes().data());
        };
        const UnalignedSpan<Affine<F>>& first = sources.front().points;
        Bases bases;
        bases.places_ = {address(sources.front()), address(sources.back()) - first.bytes().size(), first.size()};
        std::span rest =
            bases.index_memory_.take(first.size() + (sources.size() == 2 ? sources.back().points.size() : 0));
        bases.scalar_of_ = rest;
        for (const Source& source : sources) {
            parallel_ranges(source.points.size(), chunk_points, [&](std::size_t begin, std::size_t end) {
                for (std::size_t i = begin; i < end; ++i)
                    rest[i] = source.points[i].is_infinity() ? zero_scalar : source.scalar_of(i);
            });
            done_with(source.points.bytes());
            rest = rest.subspan(source.points.size());
        }
        return bases;
    }

    /// Copies the points that are not at infinity. `done_with` is told of each range of a source once it is copied.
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
        places_ = {reinterpret_cast<std::uintptr_t>(points.data()), 0, filled};
        scalar_of_ = scalars.first(filled);
    }

    [[nodiscard]] std::size_t size() const { return scalar_of_.size(); }
    [[nodiscard]] const Places& places() const { return places_; }
    [[nodiscard]] Affine<F> point(std::size_t base) const { return UnalignedSpan<Affine<F>>(places_.of(base), 1)[0]; }
    [[nodiscard]] std::span<const std::uint32_t> scalar_of() const { return scalar_of_; }

private:
    Bases() = default;

    static constexpr std::size_t chunk_points = 1 << 14;

    HostBuffer<Affine<F>> point_memory_;
    HostBuffer<std::uint32_t> index_memory_;
    Places places_;
    std::span<const std::uint32_t> scalar_of_;
};

}  // namespace millrace

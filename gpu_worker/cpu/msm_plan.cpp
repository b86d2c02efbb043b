#include "gpu_worker/cpu/msm_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

constexpr std::size_t class_count = std::tuple_size_v<TermClasses>;

/// Past this, a thread's buckets outgrow its share of the cache.
constexpr unsigned max_width = 17;

/// 0 for a zero scalar, else one more than its class.
unsigned rank_of(unsigned bit_length) { return (bit_length > 0 ? 1 : 0) + (bit_length > 8) + (bit_length > 64); }

/// A bucket's first point is free and its reduction takes two additions. Then come the running sums over the
/// grid's sides, and the inversions of the last, short batches.
double window_cost(std::size_t bases, unsigned width) {
    const double buckets = std::ldexp(1, static_cast<int>(width) - 1);
    return static_cast<double>(bases) + buckets + 8 * std::sqrt(buckets) + 40;
}

/// The width of window `index` when `count` windows share `bits` evenly. The top ones are the narrower, since
/// their digits fill the fewest buckets.
unsigned width_of(unsigned index, unsigned count, unsigned bits) { return (bits + count - 1 - index) / count; }

unsigned best_window_count(std::size_t bases, unsigned bits) {
    unsigned best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (unsigned count = (bits + max_width - 1) / max_width; count <= bits; ++count) {
        const unsigned wider = bits % count;
        const double cost =
            wider * window_cost(bases, bits / count + 1) + (count - wider) * window_cost(bases, bits / count);
        if (cost < least) {
            least = cost;
            best = count;
        }
    }
    return best;
}

}  // namespace

TermClasses classify_terms(std::span<const std::uint32_t> scalar_of_base, std::span<const std::uint8_t> bit_lengths,
                           std::span<const std::uint8_t> covered_bits, std::span<std::uint32_t> memory) {
    const auto length_of = [=](std::size_t base) -> unsigned {
        const unsigned bits = bit_lengths[scalar_of_base[base]];
        return covered_bits.empty() || bits > covered_bits[base] ? bits : 0;
    };
    constexpr std::size_t grain = 1 << 15;
    struct Chunk {
        /// By rank: first how many bases, then where the next one goes.
        std::array<std::size_t, class_count + 1> cursor{};
        std::array<unsigned, class_count + 1> max_bits{};
    };
    std::vector<Chunk> chunks((scalar_of_base.size() + grain - 1) / grain);
    parallel_ranges(scalar_of_base.size(), grain, [&](std::size_t begin, std::size_t end) {
        std::array<std::uint32_t, 256> histogram{};
        for (std::size_t i = begin; i < end; ++i) ++histogram[length_of(i)];
        Chunk& chunk = chunks[begin / grain];
        for (unsigned bits = 0; bits < histogram.size(); ++bits) {
            chunk.cursor[rank_of(bits)] += histogram[bits];
            if (histogram[bits] != 0) chunk.max_bits[rank_of(bits)] = bits;
        }
    });

    TermClasses classes;
    std::size_t placed = 0;
    for (std::size_t rank = 0; rank <= class_count; ++rank) {
        const std::size_t first = placed;
        unsigned max_bits = 0;
        for (Chunk& chunk : chunks) {
            placed += std::exchange(chunk.cursor[rank], placed);
            max_bits = std::max(max_bits, chunk.max_bits[rank]);
        }
        if (rank > 0) classes[rank - 1] = {memory.subspan(first, placed - first), max_bits};
    }

    parallel_ranges(scalar_of_base.size(), grain, [&](std::size_t begin, std::size_t end) {
        auto cursor = chunks[begin / grain].cursor;
        for (std::size_t i = begin; i < end; ++i) {
            memory[cursor[rank_of(length_of(i))]++] = static_cast<std::uint32_t>(i);
        }
    });
    return classes;
}

double Window::cost() const { return window_cost(bases.size(), width); }

std::vector<Window> plan_windows(const TermClasses& classes, std::size_t max_bases) {
    std::vector<Window> windows;
    for (const TermClass& terms : classes) {
        const std::size_t size = terms.bases.size();
        if (size == 0) continue;
        const std::size_t parts = (size - 1) / max_bases + 1;
        const unsigned bits = terms.max_bits + 1;
        const unsigned count = best_window_count(size / parts, bits);
        for (unsigned index = 0, first_bit = 0; index < count; first_bit += width_of(index++, count, bits)) {
            for (std::size_t part = 0; part < parts; ++part) {
                const std::size_t begin = size * part / parts, end = size * (part + 1) / parts;
                windows.push_back({terms.bases.subspan(begin, end - begin), first_bit, width_of(index, count, bits)});
            }
        }
    }
    std::stable_sort(windows.begin(), windows.end(),
                     [](const Window& a, const Window& b) { return a.first_bit > b.first_bit; });
    return windows;
}

}  // namespace millrace

#pragma once

#include <cstring>
#include <type_traits>

#include "common/algebra/field.hpp"

namespace millrace {

/// Splitting goes from natural to bit-reversed order. Merging is its transpose, and goes back.
enum class NttDirection { split, merge };

/// Some stages on 2^stages rows of `columns` elements each, which are block `block` of the first of those stages.
template <class Fr>
struct NttTile {
    Fr* corner;
    std::size_t stride, columns;
    unsigned stages;
    std::size_t block;
    const Fr* twiddles;
};

/// The last stages of a split, the scaling, and the first stages of a merge, on `width` neighbouring blocks of each
/// vector. Element i of leaf l is scaled by `scale_of_leaf[l] * scale_in_leaf[i]`, but the very first by
/// `first_scale`. If that is null, the work ends with the split. With `adds_scales`, each product of two scales is a
/// sum.
template <class Fr>
struct NttLeaves {
    Fr* const* vectors;
    std::size_t vector_count;
    unsigned stages;
    std::size_t first_leaf;
    const Fr *twiddles, *scale_of_leaf, *scale_in_leaf, *first_scale;
    bool adds_scales;
};

/// `scratch` is aligned to 64, with `value_bytes` for every `width` elements in a tile and twice that in leaves.
/// Twiddles and scales must have been multiplied by `unit`.
template <class Fr>
struct NttKernels {
    std::size_t width, value_bytes;
    Fr unit;
    void (*split)(const NttTile<Fr>& tile, void* scratch);
    void (*merge)(const NttTile<Fr>& tile, void* scratch);
    void (*leaves)(const NttLeaves<Fr>& leaves, void* scratch);
};

/// The NTT's arithmetic, one element at a time.
template <class Field>
struct ScalarButterflies {
    using Fr = Field;
    /// What a tile holds between stages.
    using SplitValue = Fr;
    using MergeValue = Fr;
    /// A gathered element, ready for several products.
    using Twiddle = Fr;

    static constexpr std::size_t width = 1;
    /// The constant whose product with a value is that value.
    static constexpr Fr unit = Fr::one();

    /// The elements at `rows[lane] + offset`, in words.
    static const Fr& gather(const Limb* const* rows, std::size_t offset) {
        return *reinterpret_cast<const Fr*>(rows[0] + offset);
    }

    static void scatter(const Fr& value, Limb* const* rows, std::size_t offset) {
        *reinterpret_cast<Fr*>(rows[0] + offset) = value;
    }

    /// The same value, made as small as a product is.
    static Fr narrow(const Fr& value) { return value; }
};

/// The pieces of a transform that fit a core's cache. Each works on a copy: rows a power of two apart would fight
/// for a few cache sets, and lanes want their own layout.
template <class Butterflies>
class NttTiles {
    using Fr = typename Butterflies::Fr;

public:
    static constexpr NttKernels<Fr> kernels() {
        return {width,
                sizeof(Value<NttDirection::split>),
                Butterflies::unit,
                run_tile<NttDirection::split>,
                run_tile<NttDirection::merge>,
                run_leaves};
    }

private:
    static constexpr std::size_t width = Butterflies::width, words = sizeof(Fr) / sizeof(Limb);

    template <NttDirection direction>
    using Value = std::conditional_t<direction == NttDirection::split, typename Butterflies::SplitValue,
                                     typename Butterflies::MergeValue>;

    /// Lane l starts at `first[l * step]`.
    template <class Element>
    struct Rows {
        std::conditional_t<std::is_const_v<Element>, const Limb, Limb>* of[width];

        Rows(Element* first, std::size_t step) {
            for (std::size_t lane = 0; lane < width; ++lane) of[lane] = first[lane * step].montgomery.limb;
        }
    };

    static constexpr auto times(const auto& twiddle) {
        return [&twiddle](const auto& value) __attribute__((always_inline)) { return value * twiddle; };
    }

    static constexpr auto times_one() {
        return [](const auto& value) __attribute__((always_inline)) { return Butterflies::narrow(value); };
    }

    /// One stage on a block. `scale` multiplies by the block's twiddle.
    template <NttDirection direction>
    [[gnu::always_inline]] static void one_stage(Value<direction>* block, std::size_t length, const auto& scale) {
        for (Value<direction>*low = block, *high = block + length / 2; high != block + length; ++low, ++high) {
            if constexpr (direction == NttDirection::split) {
                const auto x = Butterflies::narrow(*low);
                const auto y = scale(*high);
                *low = x + y;
                *high = x - y;
            } else {
                const auto difference = *low - *high;
                *low = Butterflies::narrow(*low + *high);
                *high = scale(difference);
            }
        }
    }

    /// A stage on a block and the next on its halves, each with its own twiddle. Of four values, only the one that
    /// meets no product needs narrowing.
    template <NttDirection direction>
    [[gnu::always_inline]] static void two_stages(Value<direction>* block, std::size_t length, const auto& scale,
                                                  const auto& scale_low, const auto& scale_high) {
        const std::size_t quarter = length / 4;
        for (Value<direction>* first = block; first != block + quarter; ++first) {
            Value<direction>&x0 = first[0], &x1 = first[quarter], &x2 = first[2 * quarter], &x3 = first[3 * quarter];
            if constexpr (direction == NttDirection::split) {
                const auto y3 = scale(x3);
                const auto y0 = Butterflies::narrow(x0);
                const auto y2 = scale(x2);
                const auto low = scale_low(x1 + y3), high = scale_high(x1 - y3);
                x0 = y0 + y2 + low;
                x1 = y0 + y2 - low;
                x2 = y0 - y2 + high;
                x3 = y0 - y2 - high;
            } else {
                const auto low_sum = x0 + x1, high_sum = x2 + x3;
                const auto low = scale_low(x0 - x1), high = scale_high(x2 - x3);
                x0 = Butterflies::narrow(low_sum + high_sum);
                x2 = scale(low_sum - high_sum);
                x1 = low + high;
                x3 = scale(low - high);
            }
        }
    }

    /// Lane l is in block `block + l * block_step` of the first stage. Stages go in twos, and an odd one is the last.
    template <NttDirection direction>
    static void run_stages(Value<direction>* values, std::size_t count, unsigned stages, const Fr* twiddles,
                           std::size_t block, std::size_t block_step) {
        const unsigned steps = (stages + 1) / 2;
        for (unsigned step = 0; step < steps; ++step) {
            const unsigned stage = 2 * (direction == NttDirection::split ? step : steps - 1 - step);
            const std::size_t length = count >> stage;
            const auto twiddle = [&](unsigned of_stage, std::size_t part) {
                const Rows<const Fr> rows(twiddles + (block << of_stage) + part, block_step << of_stage);
                return typename Butterflies::Twiddle(Butterflies::gather(rows.of, 0));
            };
            for (std::size_t part = 0; part < std::size_t{1} << stage; ++part) {
                Value<direction>* const start = values + part * length;
                if (stage + 1 == stages) {
                    one_stage<direction>(start, length, times(twiddle(stage, part)));
                } else if (block + block_step + part == 0) {
                    two_stages<direction>(start, length, times_one(), times_one(), times(twiddle(stage + 1, 1)));
                } else {
                    two_stages<direction>(start, length, times(twiddle(stage, part)),
                                          times(twiddle(stage + 1, 2 * part)), times(twiddle(stage + 1, 2 * part + 1)));
                }
            }
        }
    }

    template <NttDirection direction>
    static void run_tile(const NttTile<Fr>& tile, void* scratch) {
        auto* const values = static_cast<Value<direction>*>(scratch);
        const Rows<Fr> lanes(tile.corner, 1);
        const std::size_t rows = std::size_t{1} << tile.stages, groups = tile.columns / width;
        constexpr std::size_t prefetch_rows = 8;
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t column = 0; column < tile.columns && row + prefetch_rows < rows; column += 2) {
                __builtin_prefetch(tile.corner + (row + prefetch_rows) * tile.stride + column);
            }
            for (std::size_t group = 0; group < groups; ++group) {
                values[row * groups + group] =
                    Butterflies::gather(lanes.of, (row * tile.stride + group * width) * words);
            }
        }
        run_stages<direction>(values, rows * groups, tile.stages, tile.twiddles, tile.block, 0);
        for (std::size_t row = 0; row < rows; ++row) {
            for (std::size_t group = 0; group < groups; ++group) {
                Butterflies::scatter(values[row * groups + group], lanes.of,
                                     (row * tile.stride + group * width) * words);
            }
        }
    }

    /// Each lane takes a leaf. The vectors are the tile's columns, and so share each twiddle and scale.
    static void run_leaves(const NttLeaves<Fr>& leaves, void* scratch) {
        const std::size_t rows = std::size_t{1} << leaves.stages, columns = leaves.vector_count;
        auto* const split = static_cast<Value<NttDirection::split>*>(scratch);
        auto* const merged = reinterpret_cast<Value<NttDirection::merge>*>(split + rows * columns);
        const auto lanes_of = [&](std::size_t column) {
            return Rows<Fr>(leaves.vectors[column] + leaves.first_leaf * rows, rows);
        };
        for (std::size_t column = 0; column < columns; ++column) {
            const Rows<Fr> lanes = lanes_of(column);
            for (std::size_t row = 0; row < rows; ++row)
                split[row * columns + column] = Butterflies::gather(lanes.of, row * words);
        }
        run_stages<NttDirection::split>(split, rows * columns, leaves.stages, leaves.twiddles, leaves.first_leaf,
                                        width > 1);

        const auto store = [&](const auto* values) {
            for (std::size_t column = 0; column < columns; ++column) {
                const Rows<Fr> lanes = lanes_of(column);
                for (std::size_t row = 0; row < rows; ++row)
                    Butterflies::scatter(values[row * columns + column], lanes.of, row * words);
            }
        };
        if (leaves.first_scale == nullptr) return store(split);

        const Rows<const Fr> in_leaf(leaves.scale_in_leaf, 0);
        for (std::size_t row = 0; row < rows; ++row) {
            Rows<const Fr> of_leaf(leaves.scale_of_leaf + leaves.first_leaf, 1);
            if (leaves.first_leaf + row == 0) of_leaf.of[0] = leaves.first_scale->montgomery.limb;
            const auto& outer = Butterflies::gather(of_leaf.of, 0);
            const auto& inner = Butterflies::gather(in_leaf.of, row * words);
            const auto scale = leaves.adds_scales ? Butterflies::narrow(outer + inner) : outer * inner;
            for (std::size_t i = row * columns; i < (row + 1) * columns; ++i) merged[i] = split[i] * scale;
        }

        run_stages<NttDirection::merge>(merged, rows * columns, leaves.stages, leaves.twiddles, leaves.first_leaf,
                                        width > 1);
        store(merged);
    }
};

}  // namespace millrace

#pragma once

#include "gpu_worker/cpu/lanes/kernels.hpp"
#include "gpu_worker/cpu/lanes/lazy_fp2.hpp"

namespace millrace::lanes {

/// Batch-affine addition with a pair in each lane. Points stay in memory as they are, in Montgomery form with R.
///
/// Products here divide by R', not R. A slope is a quotient, so it can be had at any scale for nothing. At
/// R 2^(excess / 2) its square comes out right, and its product with a coordinate needs only a shift.
template <class Lanes, class F, Pairs kind = Pairs::different>
class LanePairAdder {
    using Fp = PrimeFieldOf<F>;
    using R = Radix<Lanes, Fp>;

public:
    static constexpr PairKernels<F> kernels() {
        constexpr Fp scale{Fp::M::power_of_two(64 * R::word_count + R::excess_bits + R::excess_bits / 2)};
        // A tangent's slope is 3 x^2 / 2 y, and the square came out 2^excess too small.
        constexpr Fp tangent_scale = scale * Fp::from_u64(Limb{3} << (R::excess_bits - 1));
        return {Lanes::width, sizeof(Group), doubles ? tangent_scale : scale, prepare, finish};
    }

private:
    static constexpr bool is_prime = std::is_same_v<F, Fp>, doubles = kind == Pairs::equal;
    static constexpr std::size_t width = Lanes::width, y_offset = sizeof(F) / sizeof(Limb);

    /// The slope is numerator / denominator. In G2 the denominator is a norm.
    struct Group {
        std::conditional_t<is_prime, Lazy<R, 4, 4>, LazyPair<Lazy<R, 2>>> numerator;
        std::conditional_t<is_prime, Lazy<R, 3, 3>, Lazy<R, 2>> denominator;
        /// The product of the denominators before this one.
        Lazy<R, 2> before;
        const Limb *left[width], *right[width];
        Limb* sum[width];
    };

    /// What a lane adds when it has no pair. Any two points with different x, and a y that is not zero, would do.
    static constexpr Affine<F> idle[2] = {{F::zero(), F::one()}, {F::one(), F::one()}};

    template <class T>
    MILLRACE_LANE_INLINE static auto* words_of(T* value) {
        return reinterpret_cast<std::conditional_t<std::is_const_v<T>, const Limb, Limb>*>(value);
    }

    MILLRACE_LANE_INLINE static auto coordinate(const Limb* const* points, std::size_t offset) {
        if constexpr (is_prime) {
            return load<R>(points, offset);
        } else {
            return LazyPair{load<R>(points, offset), load<R>(points, offset + R::word_count)};
        }
    }

    /// Returns the mask of the lanes whose pair has opposite signs.
    MILLRACE_LANE_INLINE static typename R::Vector assign_lanes(Group& group, PairBatch<F>& batch, std::size_t first) {
        constexpr std::size_t prefetch_distance = 16;
        typename R::Vector negate{};
        MILLRACE_LANE_UNROLL
        for (std::size_t lane = 0; lane < width; ++lane) {
            const std::size_t index = first + lane;
            if (index + prefetch_distance < batch.count) batch.pairs[index + prefetch_distance].prefetch();
            group.left[lane] = words_of(&idle[0]);
            group.right[lane] = words_of(&idle[1]);
            group.sum[lane] = words_of(&batch.unused_sum);
            if (index >= batch.count) continue;
            const PointPair<F>& pair = batch.pairs[index];
            const Limb *left = words_of(pair.left.bytes()), *right = words_of(pair.right.bytes());
            if (__builtin_expect(doubles ? load_word(left + y_offset) == 0 : load_word(left) == load_word(right), 0)) {
                batch.skipped[batch.skipped_count++] = static_cast<std::uint32_t>(index);
                continue;
            }
            group.left[lane] = left;
            group.right[lane] = right;
            group.sum[lane] = words_of(pair.sum.point());
            negate[lane] = pair.left.is_negated() != pair.right.is_negated();
        }
        return -negate;
    }

    /// The slope times `run`, at the scale of a coordinate. A small shift is cheaper after the product.
    MILLRACE_LANE_INLINE static auto rise_over(const auto& slope, const auto& run) {
        constexpr unsigned shift = (R::excess_bits + 1) / 2;
        if constexpr (shift > 8) {
            return slope * carried(shifted<shift>(run));
        } else if constexpr (is_prime) {
            return shifted<shift>(slope * run);
        } else {
            return shifted<shift>(slope * carried(run));
        }
    }

    static void prepare(PairBatch<F>& batch) {
        Limb* products[width];
        for (std::size_t lane = 0; lane < width; ++lane) products[lane] = words_of(&batch.products[lane]);
        Lazy<R, 2> product{};
        product.limb[0] += 1;
        auto* group = static_cast<Group*>(batch.scratch);
        for (std::size_t first = 0; first < batch.count; first += width, ++group) {
            const auto negate = assign_lanes(*group, batch, first);
            const auto run = [&] { return coordinate(group->right, 0) - coordinate(group->left, 0); };
            const auto rise = [&] {
                return signed_difference(coordinate(group->right, y_offset), negate, coordinate(group->left, y_offset));
            };
            if constexpr (doubles && is_prime) {
                group->numerator = square(coordinate(group->left, 0));
                group->denominator = coordinate(group->left, y_offset);
            } else if constexpr (doubles) {
                const auto y = coordinate(group->left, y_offset);
                group->numerator = times_conjugate(square(coordinate(group->left, 0)), y);
                group->denominator = norm(y);
            } else if constexpr (is_prime) {
                group->numerator = rise();
                group->denominator = run();
            } else {
                const auto carried_run = carried(run());
                group->numerator = times_conjugate(carried(rise()), carried_run);
                group->denominator = norm(carried_run);
            }
            group->before = product;
            product = group->before * group->denominator;
        }
        store(canonical(product), products);
    }

    static void finish(const PairBatch<F>& batch) {
        const Limb* inverses[width];
        for (std::size_t lane = 0; lane < width; ++lane) inverses[lane] = words_of(&batch.products[lane]);
        Lazy<R, 2> inverse = load<R>(inverses);
        const auto* const groups = static_cast<const Group*>(batch.scratch);
        for (std::size_t index = (batch.count + width - 1) / width; index-- > 0;) {
            const Group& group = groups[index];
            for (Limb* sum : group.sum) __builtin_prefetch(sum, 1);
            const auto slope = group.numerator * (group.before * inverse);
            const auto squared = square(slope);
            const auto left_x = coordinate(group.left, 0);
            const auto x = canonical(shifted<R::excess_bits % 2>(squared) -
                                     (left_x + (doubles ? left_x : coordinate(group.right, 0))));
            store(x, group.sum, 0);
            inverse = inverse * group.denominator;  // Here, it fills the wait for x's carries.
            store(canonical(rise_over(slope, left_x - x) - coordinate(group.left, y_offset)), group.sum, y_offset);
        }
    }
};

}  // namespace millrace::lanes

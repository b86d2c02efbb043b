#pragma once

#include <span>
#include <vector>

#include "common/algebra/fp2.hpp"
#include "gpu_worker/cpu/point_ref.hpp"

namespace millrace {

/// Adds many pairs of affine points with one inversion: six products a pair in G1, where XYZZ takes ten.
template <class F>
class ScalarPairAdder {
public:
    void add(std::span<PointPair<F>> pairs) {
        if (slopes_.size() < pairs.size()) slopes_.resize(pairs.size());
        // Two products run side by side, even pairs and odd, so that neither waits for its own last result.
        Fp product[2] = {Fp::one(), Fp::one()};
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            if (i + prefetch_distance < pairs.size()) pairs[i + prefetch_distance].prefetch();
            Slope& slope = slopes_[i];
            set_slope(slope, pairs[i]);
            slope.scale = product[i % 2];
            product[i % 2] *= slope.denominator;
        }
        const Fp both = (product[0] * product[1]).inverse();
        Fp inverse[2] = {both * product[1], both * product[0]};
        for (std::size_t i = pairs.size(); i-- > 0;) {
            Slope& slope = slopes_[i];
            slope.scale *= inverse[i % 2];
            inverse[i % 2] *= slope.denominator;
            slope.numerator = slope.numerator * slope.scale;
        }
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            pairs[i].sum.point()->x =
                slopes_[i].numerator.square() - pairs[i].left.stored().x - pairs[i].right.stored().x;
        }
        for (std::size_t i = 0; i < pairs.size(); ++i) {
            const Affine<F> left = pairs[i].left.stored();
            Affine<F>& sum = *pairs[i].sum.point();
            sum.y = slopes_[i].numerator * (left.x - sum.x) - left.y;
        }
    }

private:
    using Fp = PrimeFieldOf<F>;

    static constexpr std::size_t prefetch_distance = 8;

    /// In G2 the denominator is a norm, so that the shared inversion runs in the cheaper field.
    struct Slope {
        F numerator;
        Fp denominator, scale;
    };

    static void set_slope(Slope& slope, PointPair<F>& pair) {
        const Affine<F> left = pair.left.stored(), right = pair.right.stored();
        // Signs are as good as random, so a branch on them would be mispredicted.
        const F negated_y = -right.y;
        const F* const right_y[2] = {&right.y, &negated_y};
        F rise = *right_y[pair.left.is_negated() != pair.right.is_negated()] - left.y;
        F run = right.x - left.x;
        if (__builtin_expect(run.is_zero(), 0)) {
            if (rise.is_zero() && !left.y.is_zero()) {
                const F xx = left.x.square();
                rise = xx.doubled() + xx;
                run = left.y.doubled();
            } else {
                pair.mark_cancelled();
                run = F::one();
            }
        }
        if constexpr (std::is_same_v<F, Fp>) {
            slope.numerator = rise;
            slope.denominator = run;
        } else {
            slope.numerator = rise * run.conjugate();
            slope.denominator = run.norm();
        }
    }

    std::vector<Slope> slopes_;
};

}  // namespace millrace

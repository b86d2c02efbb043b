#pragma once

#include <cstdlib>

#include "gpu_worker/cpu/bases.hpp"
#include "gpu_worker/cpu/bucket_accumulator.hpp"
#include "gpu_worker/cpu/msm_plan.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"

namespace millrace {

/// An MSM cut into windows, whatever its group.
class WindowedSum {
public:
    virtual ~WindowedSum() = default;

    /// Computes several sums as one list of windows, longest first, so that no core waits between them.
    /// `threads` says how finely to cut.
    static void compute(std::span<WindowedSum* const> sums, unsigned threads);

protected:
    WindowedSum(const TermClasses& classes, double addition_cost) : classes_(classes), addition_cost_(addition_cost) {}

    [[nodiscard]] const std::vector<Window>& windows() const { return windows_; }

    virtual void expect_windows(std::size_t count) = 0;
    virtual void sum_window(std::size_t index) = 0;

private:
    TermClasses classes_;
    double addition_cost_;
    std::vector<Window> windows_;
};

/// The sum of each base times its scalar, by Pippenger's method with signed digits.
template <class F>
class Msm final : public WindowedSum {
public:
    /// `term_memory` has room for every base. All three must outlive the sum.
    Msm(const Bases<F>& bases, const ScalarTable& scalars, std::span<std::uint32_t> term_memory)
        : WindowedSum(classify_terms(bases.scalar_of(), scalars.bit_lengths, term_memory),
                      std::is_same_v<F, PrimeFieldOf<F>> ? 1 : 2.5),
          bases_(bases),
          scalars_(scalars.values) {}

    /// Valid after `compute`.
    [[nodiscard]] Xyzz<F> result() const {
        Xyzz<F> total{};
        for (std::size_t i = 0; i < sums_.size(); ++i) {
            total += sums_[i];
            const unsigned next_bit = i + 1 < sums_.size() ? windows()[i + 1].first_bit : 0;
            for (unsigned bit = windows()[i].first_bit; bit > next_bit; --bit) total = total.doubled();
        }
        return total;
    }

private:
    void expect_windows(std::size_t count) override { sums_.resize(count); }

    void sum_window(std::size_t index) override {
        static thread_local BucketAccumulator<F> thread_buckets;
        BucketAccumulator<F>& buckets = thread_buckets;
        const Window& window = windows()[index];
        const DigitReader reader(window.first_bit, window.width);
        const Affine<F>* const points = bases_.points().data();
        const std::uint32_t* const scalar_of = bases_.scalar_of().data();
        buckets.reset(window.width - 1);
        for (const std::uint32_t base : window.bases) {
            const SignedScalar& scalar = scalars_[scalar_of[base]];
            const std::int64_t digit = reader.digit(scalar);
            if (digit == 0) continue;
            buckets.add(std::abs(digit) - 1, PointRef<F>::to(points + base, (digit < 0) != scalar.is_negative()));
        }
        sums_[index] = buckets.weighted_sum();
    }

    const Bases<F>& bases_;
    std::span<const SignedScalar> scalars_;
    std::vector<Xyzz<F>> sums_;
};

}  // namespace millrace

#pragma once

#include <cstdlib>
#include <deque>
#include <optional>

#include "gpu_worker/cpu/bucket_accumulator.hpp"
#include "gpu_worker/cpu/msm_plan.hpp"
#include "gpu_worker/cpu/msm_tables.hpp"
#include "gpu_worker/cpu/sorted_digits.hpp"

namespace millrace {

/// An MSM that can be cut into pieces for threads, whatever its group. Costs are in G1 additions.
class DivisibleSum {
public:
    virtual ~DivisibleSum() = default;

    /// Computes several sums as one list of pieces, longest first, so that no core waits between them.
    /// `threads` says how finely to cut.
    static void compute(std::span<DivisibleSum* const> sums, unsigned threads);

protected:
    struct Piece {
        double cost;
        std::function<void()> run;
    };

    [[nodiscard]] virtual double rough_cost() const = 0;
    virtual void cut(double max_cost, std::vector<Piece>& pieces) = 0;
};

/// The sum of each base times its scalar, by Pippenger's method with signed digits.
template <class F>
class Msm final : public DivisibleSum {
public:
    /// `tables` are ready, or null. The other arguments must outlive the sum.
    Msm(const Bases<F>& bases, const ScalarTable& scalars, MsmMemory& memory,
        std::shared_ptr<const MsmTables<F>> tables = nullptr)
        : bases_(bases),
          scalars_(scalars),
          memory_(memory),
          tables_(std::move(tables)),
          classes_(classify_terms(bases.scalar_of(), scalars.bit_lengths,
                                  tables_ ? std::span(tables_->plan().covered_bits) : std::span<const std::uint8_t>{},
                                  memory.terms.take(bases.size()))) {
        if (!tables_) memory.digits = {};  // They are budgeted with the tables.
    }

    /// Valid after `compute`.
    [[nodiscard]] Xyzz<F> result() const {
        Xyzz<F> total{};
        for (std::size_t i = 0; i < parts_.size(); ++i) {
            total += parts_[i].sum;
            const unsigned next_bit = i + 1 < parts_.size() ? parts_[i + 1].first_bit : 0;
            for (unsigned bit = parts_[i].first_bit; bit > next_bit; --bit) total = total.doubled();
        }
        return total;
    }

private:
    using Buckets = BucketAccumulator<F>;

    static constexpr double addition_cost = std::is_same_v<F, PrimeFieldOf<F>> ? 1 : 2.5;

    /// A piece's sum, which counts 2^first_bit times. Higher bits come first.
    struct Part {
        unsigned first_bit;
        Xyzz<F> sum;
    };

    [[nodiscard]] double rough_cost() const override {
        constexpr std::size_t typical_width = 14;
        std::size_t additions = tables_ ? tables_->multiples().size() + tables_->plan().group_count() : 0;
        for (const TermClass& terms : classes_) additions += terms.bases.size() * (1 + terms.max_bits / typical_width);
        return addition_cost * static_cast<double>(additions);
    }

    void cut(double max_cost, std::vector<Piece>& pieces) override {
        const auto max_additions = static_cast<std::size_t>(max_cost / addition_cost);
        const auto add_piece = [&](double additions, unsigned first_bit, auto sum) {
            Part& part = parts_.emplace_back(Part{first_bit, {}});
            pieces.push_back({additions * addition_cost, [&part, sum] { part.sum = sum(Buckets::of_this_thread()); }});
        };
        for (const Window& window : plan_windows(classes_, max_additions)) {
            add_piece(window.cost(), window.first_bit,
                      [this, window](Buckets& buckets) { return sum_window(buckets, window); });
        }
        if (!tables_) return;

        const TablePlan& plan = tables_->plan();
        for (std::size_t begin = 0; begin < plan.group_count(); begin += max_additions) {
            const std::size_t end = std::min(plan.group_count(), begin + max_additions);
            add_piece(end - begin, 0, [this, begin, end](Buckets& buckets) { return sum_groups(buckets, begin, end); });
        }
        const std::size_t multiples = tables_->multiples().size();
        digits_.emplace(plan, bases_.scalar_of(), scalars_.values, multiples / max_additions,
                        memory_.digits.take(multiples));
        for (std::size_t range = 0; range < digits_->range_count(); ++range) {
            // A crowded range is shared out by chunks.
            for (std::size_t begin = 0, end = 0, count = 0; begin < digits_->chunk_count(); begin = end, count = 0) {
                while (end < digits_->chunk_count() && count < max_additions) count += digits_->of(range, end++).size();
                add_piece(count, 0, [this, range, begin, end](Buckets& buckets) {
                    return sum_range(buckets, range, begin, end);
                });
            }
        }
    }

    Xyzz<F> sum_window(Buckets& buckets, const Window& window) const {
        const DigitReader reader(window.first_bit, window.width);
        const typename Bases<F>::Places places = bases_.places();
        const std::uint32_t* const scalar_of = bases_.scalar_of().data();
        const SignedScalar* const scalars = scalars_.values.data();
        buckets.reset(window.width - 1);
        for (const std::uint32_t base : window.bases) {
            const SignedScalar& scalar = scalars[scalar_of[base]];
            const std::int64_t digit = reader.digit(scalar);
            if (digit == 0) continue;
            buckets.add(std::abs(digit) - 1, PointRef<F>::to(places.of(base), (digit < 0) != scalar.is_negative()));
        }
        return buckets.weighted_sum();
    }

    Xyzz<F> sum_groups(Buckets& buckets, std::size_t begin, std::size_t end) const {
        buckets.reset(0);
        for (std::size_t group = begin; group < end; ++group) {
            unsigned ones = 0;
            for (unsigned i = 0; i < TablePlan::group_size; ++i) {
                const std::uint32_t base = tables_->plan().bit_bases[group * TablePlan::group_size + i];
                ones |= (scalars_.bit_lengths[bases_.scalar_of()[base]] == 1 ? 1U : 0U) << i;
            }
            if (const Affine<F>* sum = tables_->subset_sum(group, ones)) buckets.add(0, PointRef<F>::to(sum, false));
        }
        return buckets.weighted_sum();
    }

    Xyzz<F> sum_range(Buckets& buckets, std::size_t range, std::size_t first_chunk, std::size_t end_chunk) const {
        const Affine<F>* const multiples = tables_->multiples().data();
        buckets.reset(digits_->log_range());
        for (std::size_t chunk = first_chunk; chunk < end_chunk; ++chunk) {
            for (const Digit& digit : digits_->of(range, chunk)) {
                buckets.add(digit.bucket, PointRef<F>::to(multiples + digit.multiple, digit.negated));
            }
        }
        return buckets.weighted_sum(range << digits_->log_range());
    }

    const Bases<F>& bases_;
    ScalarTable scalars_;
    MsmMemory& memory_;
    std::shared_ptr<const MsmTables<F>> tables_;
    TermClasses classes_;
    std::optional<SortedDigits> digits_;
    std::deque<Part> parts_;
};

}  // namespace millrace

#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/algebra/batch.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {

/// Multiplies one point by many scalars below 2^255, with a table of its multiples for each signed window.
/// Not constant-time.
template <class F>
class FixedBase {
public:
    /// The table's size suits about `expected_count` multiplications.
    FixedBase(const Affine<F>& base, std::uint64_t expected_count)
        : window_bits_(best_window_bits(expected_count)), table_(windows(window_bits_) * row_size(window_bits_)) {
        std::vector<Affine<F>> units;
        for (Xyzz<F> unit = Xyzz<F>::from_affine(base); units.size() < windows(window_bits_);) {
            units.push_back(unit.to_affine());
            for (unsigned bit = 0; bit < window_bits_; ++bit) unit = unit.doubled();
        }
        parallel_for(units.size(), [&](std::size_t window) {
            std::vector<Xyzz<F>> row(row_size(window_bits_));
            Xyzz<F> multiple = Xyzz<F>::infinity();
            for (Xyzz<F>& entry : row) entry = multiple += units[window];
            batch_to_affine<F>(row, std::span(table_).subspan(window * row.size(), row.size()));
        });
    }

    /// Multiplies the base by each scalar, on all threads.
    [[nodiscard]] std::vector<Affine<F>> multiples(std::span<const Scalar> scalars) const {
        std::vector<Affine<F>> sums(scalars.size());
        parallel_ranges(scalars.size(), batch_size, [&](std::size_t begin, std::size_t end) {
            multiply_batch(scalars.subspan(begin, end - begin), std::span(sums).subspan(begin, end - begin));
        });
        return sums;
    }

private:
    /// Large enough to amortise an inversion, and small enough to stay in the cache.
    static constexpr std::size_t batch_size = 1024;

    struct Addition {
        Affine<F>* sum;
        Affine<F> term;
        F run, inverse;
    };

    /// The windows cover 256 bits, so the top one absorbs the last carry.
    static std::size_t windows(unsigned bits) { return (256 + bits - 1) / bits; }
    static std::size_t row_size(unsigned bits) { return std::size_t{1} << (bits - 1); }

    static unsigned best_window_bits(std::uint64_t count) {
        constexpr unsigned additions_per_entry = 3, max_bits = 16;
        const auto cost = [&](unsigned bits) { return windows(bits) * (count + additions_per_entry * row_size(bits)); };
        unsigned best = 2;
        for (unsigned bits = 3; bits <= max_bits; ++bits) best = cost(bits) < cost(best) ? bits : best;
        return best;
    }

    /// Booth's recoding: the window's top bit counts as negative, and the next window makes up for it.
    [[nodiscard]] std::int64_t digit_of(const Scalar& scalar, unsigned window) const {
        const unsigned first = window * window_bits_;
        const Limb bits = scalar.bits(first, window_bits_);
        const Limb carry = first > 0 && scalar.bit(first - 1) ? 1 : 0;
        return static_cast<std::int64_t>(bits + carry - (bits >> (window_bits_ - 1) << window_bits_));
    }

    /// Adds one window's entries to all the sums, which start at infinity, with one inversion for each window.
    void multiply_batch(std::span<const Scalar> scalars, std::span<Affine<F>> sums) const {
        std::vector<Addition> additions;
        additions.reserve(scalars.size());
        for (unsigned window = 0; window < windows(window_bits_); ++window) {
            const Affine<F>* row = &table_[window * row_size(window_bits_)];
            additions.clear();
            for (std::size_t i = 0; i < scalars.size(); ++i) {
                const std::int64_t digit = digit_of(scalars[i], window);
                if (digit == 0) continue;
                const Affine<F> term = digit > 0 ? row[digit - 1] : -row[-digit - 1];
                if (sums[i].is_infinity()) {
                    sums[i] = term;
                } else if (sums[i].x == term.x) {
                    sums[i] = (Xyzz<F>::from_affine(sums[i]) + term).to_affine();
                } else {
                    additions.push_back({&sums[i], term, term.x - sums[i].x});
                }
            }
            batch_invert<F>(
                additions.size(), [&](std::size_t i) -> const F& { return additions[i].run; },
                [&](std::size_t i) -> F& { return additions[i].inverse; });
            for (const Addition& addition : additions) {
                Affine<F>& sum = *addition.sum;
                const F slope = (addition.term.y - sum.y) * addition.inverse;
                const F x = slope.square() - sum.x - addition.term.x;
                sum = {x, slope * (sum.x - x) - sum.y};
            }
        }
    }

    unsigned window_bits_;
    /// Entry k of row w is (k + 1) 2^(w window_bits) times the base.
    std::vector<Affine<F>> table_;
};

}  // namespace millrace

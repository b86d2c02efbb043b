#pragma once

#include <cstdlib>
#include <mutex>
#include <utility>

#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/bucket_accumulator.hpp"
#include "gpu_worker/cpu/prefix_table.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"
#include "gpu_worker/cpu/table_plan.hpp"

namespace millrace {

/// The sums of many polynomials over the same points, as one MSM with sets of buckets for each.
template <class F>
class BatchMsm {
public:
    /// The points are finite, and the tables are ready. The arguments must outlive the sum.
    BatchMsm(std::span<const Affine<F>> points, const PrefixTables<F>& tables,
             std::span<const PolynomialShape> polynomials, const ScalarTable& scalars)
        : points_(points), tables_(tables), polynomials_(polynomials), scalars_(scalars) {}

    /// `threads` says how finely to cut.
    [[nodiscard]] std::vector<Xyzz<F>> compute(unsigned threads) const {
        const std::vector<BatchPiece> pieces = plan_batch(polynomials_, shapes_of(tables_), threads);
        std::vector<Xyzz<F>> sums(polynomials_.size());
        std::mutex mutex;
        parallel_for(pieces.size(), [&](std::size_t index) {
            sum_piece(pieces[index], [&](std::uint32_t polynomial, const Xyzz<F>& part) {
                const std::lock_guard lock(mutex);
                sums[polynomial] += part;
            });
        });
        return sums;
    }

private:
    using Buckets = BucketAccumulator<F>;
    using Kind = BucketMethod::Kind;

    /// Small sets are filled and reduced together up to so many buckets, which still fit a core's cache.
    static constexpr std::size_t buckets_per_round = 2048;

    /// A part of a polynomial, on its way into the set that starts at `first_bucket`.
    struct Terms {
        const SignedScalar* scalars;
        const std::uint8_t* bit_lengths;
        std::size_t begin, end, first_bucket, first_point;
    };

    static void double_times(Xyzz<F>& point, unsigned count) {
        for (; count > 0 && !point.is_infinity(); --count) point = point.doubled();
    }

    /// Takes the sets polynomial by polynomial, each from its top window down.
    void sum_piece(const BatchPiece& piece, const std::function<void(std::uint32_t, const Xyzz<F>&)>& deliver) const {
        const BucketMethod& method = piece.method;
        const std::size_t sets_each = piece.end_set - piece.first_set, sets = sets_each * piece.polynomials.size();
        const std::size_t sets_per_round = std::max<std::size_t>(1, buckets_per_round >> method.log_buckets());
        Buckets& buckets = Buckets::of_this_thread();
        Xyzz<F> total{};
        for (std::size_t first = 0; first < sets; first += sets_per_round) {
            const std::size_t end = std::min(sets, first + sets_per_round);
            buckets.reset(method.log_buckets(), end - first);
            for (std::size_t set = first; set < end; ++set) {
                const PolynomialShape& polynomial = polynomials_[piece.polynomials[set / sets_each]];
                const std::uint64_t length = polynomial.length;
                const Terms terms{&scalars_.values[polynomial.first],    &scalars_.bit_lengths[polynomial.first],
                                  length * piece.part / method.parts,    length * (piece.part + 1) / method.parts,
                                  (set - first) << method.log_buckets(), polynomial.first_point};
                if (method.kind == Kind::separate_windows) {
                    add_window(buckets, terms, (piece.end_set - 1 - set % sets_each) * method.width, method.width);
                } else if (method.kind == Kind::shared_windows) {
                    add_all_windows(buckets, terms, *tables_[method.table]);
                } else {
                    add_sliding_windows(buckets, terms, *tables_[method.table], method.width);
                }
            }
            buckets.reduce();
            for (std::size_t set = first; set < end; ++set) {
                double_times(total, method.width);
                const auto [weighted, plain] = buckets.sums_of(set - first);
                // Where windows slide, bucket i counts 2 i + 1 times.
                total += method.kind == Kind::sliding_windows ? weighted.doubled() - plain : weighted;
                if ((set + 1) % sets_each != 0) continue;
                double_times(total, piece.first_set * method.width);
                deliver(piece.polynomials[set / sets_each], std::exchange(total, {}));
            }
        }
    }

    static DigitReader window_at(unsigned first_bit, unsigned width) {
        return {first_bit, std::min(width, TablePlan::scalar_bits - first_bit)};
    }

    void add_window(Buckets& buckets, Terms terms, unsigned first_bit, unsigned width) const {
        const DigitReader reader = window_at(first_bit, width);
        const Affine<F>* const points = points_.data() + terms.first_point;
        for (std::size_t i = terms.begin; i < terms.end; ++i) {
            if (terms.bit_lengths[i] < first_bit) continue;
            const std::int64_t digit = reader.digit(terms.scalars[i]);
            if (digit == 0) continue;
            buckets.add(terms.first_bucket + std::abs(digit) - 1,
                        PointRef<F>::to(points + i, (digit < 0) != terms.scalars[i].is_negative()));
        }
    }

    static void add_all_windows(Buckets& buckets, Terms terms, const PrefixTable<F>& table) {
        const unsigned width = table.shape().stride, windows = table.shape().multiples_per_point();
        std::vector<DigitReader> readers;
        for (unsigned window = 0; window < windows; ++window) readers.push_back(window_at(window * width, width));
        for (std::size_t i = terms.begin; i < terms.end; ++i) {
            if (terms.bit_lengths[i] == 0) continue;
            const Affine<F>* const multiples = &table.multiples()[(terms.first_point + i) * windows];
            const bool negative = terms.scalars[i].is_negative();
            for (unsigned window = 0; window < windows; ++window) {
                const std::int64_t digit = readers[window].digit(terms.scalars[i]);
                if (digit == 0) continue;
                buckets.add(terms.first_bucket + std::abs(digit) - 1,
                            PointRef<F>::to(multiples + window, (digit < 0) != negative));
            }
        }
    }

    static void add_sliding_windows(Buckets& buckets, Terms terms, const PrefixTable<F>& table, unsigned width) {
        for (std::size_t i = terms.begin; i < terms.end; ++i) {
            const Affine<F>* const multiples = &table.multiples()[(terms.first_point + i) * TablePlan::scalar_bits];
            for_each_odd_digit(terms.scalars[i], terms.bit_lengths[i], width,
                               [&](unsigned bit, Limb half, bool negated) {
                                   buckets.add(terms.first_bucket + half, PointRef<F>::to(multiples + bit, negated));
                               });
        }
    }

    std::span<const Affine<F>> points_;
    const PrefixTables<F>& tables_;
    std::span<const PolynomialShape> polynomials_;
    ScalarTable scalars_;
};

}  // namespace millrace

#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// How a batch of polynomials is summed, whatever the curve. Costs are in affine additions.
namespace millrace {

/// What planning knows of a polynomial.
struct PolynomialShape {
    /// Where its scalars start among the batch's.
    std::uint64_t first = 0;
    /// Up to its last scalar that is not zero, and how many are not.
    std::uint32_t length = 0, terms = 0;
    /// Of those scalars' magnitudes.
    unsigned mean_bits = 0, max_bits = 0;
    /// Where its bases start, in a setup of slices.
    std::uint32_t first_point = 0;
};

/// A table has, for each of a setup's first `points`, its multiples by 2^0, 2^stride, 2^(2 stride) and so on.
struct TableShape {
    std::uint32_t points = 0;
    unsigned stride = 0;

    /// The stride that suits full-width polynomials of this length, if their windows cannot slide.
    static TableShape with_fixed_windows(std::uint32_t points);
    static TableShape with_every_bit(std::uint32_t points) { return {points, 1}; }

    [[nodiscard]] bool has_every_bit() const { return stride == 1; }
    [[nodiscard]] unsigned multiples_per_point() const;
    [[nodiscard]] std::uint64_t multiples() const { return std::uint64_t{points} * multiples_per_point(); }
    [[nodiscard]] double cost_to_fill() const;
};

/// How one polynomial's digits reach buckets.
struct BucketMethod {
    enum class Kind : std::uint8_t {
        /// No table: each window has a set of buckets.
        separate_windows,
        /// All windows share one set.
        shared_windows,
        /// So too, but each starts at a bit that makes its digit odd: fewer digits, in half the buckets.
        sliding_windows,
    };

    Kind kind = Kind::separate_windows;
    unsigned table = 0, width = 0, sets = 0;
    /// Into how many ranges its points are cut, for threads.
    unsigned parts = 1;
    double cost = 0;

    [[nodiscard]] unsigned log_buckets() const { return width - (kind == Kind::sliding_windows ? 2 : 1); }
};

/// The one that so many threads finish soonest. The polynomial is not zero.
BucketMethod best_method(const PolynomialShape& polynomial, std::span<const TableShape> tables, unsigned threads = 1);

/// One thread's piece of a batch: some sets of buckets, over one part of each of some polynomials.
struct BatchPiece {
    BucketMethod method;
    std::vector<std::uint32_t> polynomials;
    unsigned first_set, end_set, part;
    double cost;
};

/// Pieces that cover every term, the longest first. `threads` says how finely to cut.
std::vector<BatchPiece> plan_batch(std::span<const PolynomialShape> polynomials, std::span<const TableShape> tables,
                                   unsigned threads);

}  // namespace millrace

#pragma once

#include "common/algebra/bigint.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"

namespace millrace::cuda {

/// Where one polynomial of a batch finds its scalars, bases and buckets. Each `first_` but the base's grows from one
/// polynomial to the next.
struct PolynomialTask {
    /// A place counts the 32-byte words that are uploaded. Those between two polynomials are not scalars.
    std::uint32_t first_place;
    std::uint32_t length;
    /// The start of the table whose multiples the windows were cut for.
    std::uint32_t first_base;
    std::uint32_t first_bucket;
    std::uint32_t first_row;
    Windows windows;
};

/// In device memory.
struct PolynomialTasks {
    const PolynomialTask* tasks;
    std::uint32_t count;
};

/// A thread for each of a chunk's `count` places. A bucket's counter holds its size after counting, and its next free
/// place while scattering.
struct BatchDigitArguments {
    PolynomialTasks polynomials;
    const Scalar* scalars;
    std::uint32_t first_place;
    std::uint32_t count;
    std::uint32_t* counters;
    Entry* entries;
};

/// A row is 2^row_bits buckets of a window, or all of a smaller one.
MILLRACE_HD constexpr std::uint32_t row_bits_of(const Windows& windows, std::uint32_t row_bits) {
    return row_bits < windows.bucket_bits() ? row_bits : windows.bucket_bits();
}

/// A thread for each row.
struct WeighArguments {
    PolynomialTasks polynomials;
    std::uint32_t rows;
    std::uint32_t row_bits;
    void* buckets;
    Edges shares;
};

/// What a batch of polynomials needs besides the kernels of an MSM in G1.
struct BatchKernels {
    /// A scalar past the modulus counts as zero.
    Kernel<BatchDigitArguments> count_digits;
    Kernel<BatchDigitArguments> scatter_digits;
    /// Spoils the buckets, and leaves each row's share of its polynomial's sum as an edge of the "bucket" that has the
    /// polynomial's number.
    Kernel<WeighArguments> weigh_rows;

    template <class Visitor>
    void for_each(Visitor visit) const {
        visit(count_digits), visit(scatter_digits), visit(weigh_rows);
    }
};

const BatchKernels& batch_kernels(CurveId curve);

}  // namespace millrace::cuda

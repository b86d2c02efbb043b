#include "gpu_worker/cuda/windows.hpp"

#include <algorithm>

#include <bit>
#include "gpu_worker/cuda/kernels/kernel.hpp"

namespace millrace::cuda {
namespace {

template <class Predicate>
Windows cheapest(std::uint32_t field_bits, const ScalarCounts& scalars, const Tuning& tuning, std::uint32_t max_bits,
                 std::uint32_t multiples, Predicate allowed) {
    Windows best = split_into_windows(field_bits, max_bits, multiples);
    for (std::uint32_t bits = tuning.min_window_bits; bits < max_bits; ++bits) {
        const Windows windows = split_into_windows(field_bits, bits, multiples);
        if (cost(windows, scalars, tuning.bucket_cost) < cost(best, scalars, tuning.bucket_cost) && allowed(windows))
            best = windows;
    }
    return best;
}

}  // namespace

Windows split_into_windows(std::uint32_t field_bits, std::uint32_t max_bits, std::uint32_t multiples) {
    const std::uint32_t covered = piece_bits(field_bits, multiples);
    const std::uint32_t count = ceil_divide(covered, max_bits);
    const std::uint32_t bits = ceil_divide(covered, count);
    return {count, bits, covered - count * (bits - 1), multiples};
}

std::uint64_t cost(const Windows& windows, const ScalarCounts& scalars, std::uint32_t bucket_cost) {
    return 2 * max_entries(windows, scalars, scalars.total) + bucket_cost * std::uint64_t{windows.buckets()};
}

std::uint64_t max_entries(const Windows& windows, const ScalarCounts& scalars, std::uint64_t count) {
    // Seven bits of magnitude, and one that the last digit's sign may take.
    std::uint32_t narrow_digits = 0;
    for (std::uint32_t covered = 0; covered < 8; ++narrow_digits)
        covered += windows.width(narrow_digits % windows.count);
    const std::uint64_t wide = std::min(scalars.wide, count);
    return wide * windows.digits() + (count - wide) * narrow_digits;
}

Windows choose_windows(std::uint32_t field_bits, const ScalarCounts& scalars, const Tuning& tuning,
                       std::uint32_t multiples) {
    MILLRACE_CHECK(2 <= tuning.min_window_bits && tuning.min_window_bits <= tuning.max_window_bits);
    MILLRACE_CHECK(tuning.max_window_bits <= 24);
    const Windows dense = cheapest(field_bits, {scalars.total, scalars.total}, tuning, tuning.max_window_bits,
                                   multiples, [](const Windows&) { return true; });
    const std::uint64_t chunk = std::min<std::uint64_t>(scalars.total, tuning.chunk_points);
    return cheapest(field_bits, scalars, tuning, dense.bits, multiples, [&](const Windows& windows) {
        // The digits lie in the list's memory until they are sorted, at half the size of an entry.
        return max_entries(windows, scalars, chunk) <= chunk * dense.digits() && windows.digits() <= 2 * dense.digits();
    });
}

Windows joint_windows(std::uint32_t field_bits, std::uint64_t scalars, std::uint32_t msms, const Tuning& tuning) {
    const std::uint32_t dense_bits = choose_windows(field_bits, {scalars, scalars}, tuning).bits;
    const std::uint32_t fewer_bits = std::bit_width(msms - 1);
    return split_into_windows(field_bits, std::max(dense_bits, tuning.min_window_bits + fewer_bits) - fewer_bits);
}

template <class F>
Xyzz<F> combine_planes(const Windows& windows, const Xyzz<F>* planes) {
    // Only a damaged key gives unreduced coordinates, which the host's arithmetic does not take. Any sum will do then.
    const auto is_reduced = [](const Xyzz<F>& point) {
        return point.x.is_reduced() && point.y.is_reduced() && point.zz.is_reduced() && point.zzz.is_reduced();
    };
    Xyzz<F> sum = Xyzz<F>::infinity();
    if (!std::all_of(planes, planes + plane_count(windows), is_reduced)) return sum;

    // Bucket j counts j + 1 times: once for each bit of j at that bit's weight, and once more in the window's sum.
    for (std::uint32_t window = windows.count; window-- > 0;) {
        const Xyzz<F>* own = planes + window * windows.bits;
        for (std::uint32_t bit = windows.width(window); bit-- > 0;) {
            if (!sum.is_infinity()) sum = sum.doubled();
            if (bit < windows.bucket_bits()) sum += own[1 + bit];
        }
        sum += own[0];
    }
    return sum;
}

template G1<Bn254> combine_planes(const Windows&, const G1<Bn254>*);
template G2<Bn254> combine_planes(const Windows&, const G2<Bn254>*);
template G1<Bls12381> combine_planes(const Windows&, const G1<Bls12381>*);
template G2<Bls12381> combine_planes(const Windows&, const G2<Bls12381>*);

}  // namespace millrace::cuda

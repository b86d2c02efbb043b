#pragma once

#include <cstdint>

#include "common/algebra/point.hpp"
#include "common/base/unaligned_span.hpp"

namespace millrace {

/// Plus or minus a finite affine point that lives elsewhere, in one word. A null one is infinity. The point may have
/// any alignment, as in a key's file.
template <class F>
struct PointRef {
    static constexpr std::uintptr_t negated_bit = 1;
    /// Set on a point that a `BucketAccumulator` owns.
    static constexpr std::uintptr_t owned_bit = 2;
    /// Set on a sum that turned out to be infinity.
    static constexpr std::uintptr_t cancelled_bit = 4;

    std::uintptr_t word;

    static PointRef to(const void* point, bool negated) {
        return {reinterpret_cast<std::uintptr_t>(point) << 3 | static_cast<std::uintptr_t>(negated)};
    }

    [[nodiscard]] bool is_null() const { return word == 0; }
    [[nodiscard]] bool is_negated() const { return (word & negated_bit) != 0; }
    [[nodiscard]] bool is_owned() const { return (word & owned_bit) != 0; }
    [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(word >> 3); }
    /// Only for one that is known to be aligned, such as a sum.
    [[nodiscard]] Affine<F>* point() const { return reinterpret_cast<Affine<F>*>(bytes()); }
    /// Without its sign.
    [[nodiscard]] Affine<F> stored() const { return UnalignedSpan<Affine<F>>(bytes(), 1)[0]; }

    [[nodiscard]] Affine<F> value() const { return is_null() ? Affine<F>{} : is_negated() ? -stored() : stored(); }
};

/// `sum` has `left`'s sign and points to free memory. Adding fills that memory, unless the two cancel.
template <class F>
struct PointPair {
    PointRef<F> left, right, sum;

    void prefetch() const {
        for (std::size_t offset = 0; offset < sizeof(Affine<F>); offset += 64) {
            __builtin_prefetch(left.bytes() + offset);
            __builtin_prefetch(right.bytes() + offset);
        }
    }

    void mark_cancelled() { sum.word |= PointRef<F>::cancelled_bit; }
    [[nodiscard]] bool cancelled() const { return (sum.word & PointRef<F>::cancelled_bit) != 0; }
};

}  // namespace millrace

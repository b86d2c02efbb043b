#pragma once

#include "gpu_worker/cpu/lanes/lazy.hpp"

namespace millrace::lanes {

/// c0 + c1 u in each lane, with u^2 = -1.
template <class Part>
struct LazyPair {
    Part c0, c1;
};

template <class Part>
LazyPair(Part, Part) -> LazyPair<Part>;

template <class R>
MILLRACE_LANE_INLINE void store(const LazyPair<Lazy<R, 1>>& value, Limb* const* rows, std::size_t offset) {
    store(value.c0, rows, offset);
    store(value.c1, rows, offset + R::word_count);
}

template <class A, class B>
MILLRACE_LANE_INLINE auto operator+(const LazyPair<A>& a, const LazyPair<B>& b) {
    return LazyPair{a.c0 + b.c0, a.c1 + b.c1};
}

template <class A, class B>
MILLRACE_LANE_INLINE auto operator-(const LazyPair<A>& a, const LazyPair<B>& b) {
    return LazyPair{a.c0 - b.c0, a.c1 - b.c1};
}

template <class Part, class Mask>
MILLRACE_LANE_INLINE auto signed_difference(const LazyPair<Part>& a, const Mask& negate, const LazyPair<Part>& b) {
    return LazyPair{signed_difference(a.c0, negate, b.c0), signed_difference(a.c1, negate, b.c1)};
}

template <class Part>
MILLRACE_LANE_INLINE auto carried(const LazyPair<Part>& a) {
    return LazyPair{carried(a.c0), carried(a.c1)};
}

template <unsigned bits, class Part>
MILLRACE_LANE_INLINE auto shifted(const LazyPair<Part>& a) {
    return LazyPair{shifted<bits>(a.c0), shifted<bits>(a.c1)};
}

template <class Part>
MILLRACE_LANE_INLINE auto canonical(const LazyPair<Part>& a) {
    return LazyPair{canonical(a.c0), canonical(a.c1)};
}

template <class Part, class R, Limb bound, Limb slack>
MILLRACE_LANE_INLINE auto operator*(const LazyPair<Part>& a, const Lazy<R, bound, slack>& b) {
    return LazyPair{a.c0 * b, a.c1 * b};
}

/// The operands should be carried: each part is used twice.
template <class A, class B>
MILLRACE_LANE_INLINE auto operator*(const LazyPair<A>& a, const LazyPair<B>& b) {
    return LazyPair{sum_of_products(a.c0, b.c0, a.c1, -b.c1), sum_of_products(a.c0, b.c1, a.c1, b.c0)};
}

template <class A, class B>
MILLRACE_LANE_INLINE auto times_conjugate(const LazyPair<A>& a, const LazyPair<B>& b) {
    return LazyPair{sum_of_products(a.c0, b.c0, a.c1, b.c1), sum_of_products(a.c1, b.c0, a.c0, -b.c1)};
}

template <class Part>
MILLRACE_LANE_INLINE auto norm(const LazyPair<Part>& a) {
    return sum_of_products(a.c0, a.c0, a.c1, a.c1);
}

template <class Part>
MILLRACE_LANE_INLINE auto square(const LazyPair<Part>& a) {
    return LazyPair{(a.c0 + a.c1) * (a.c0 - a.c1), (a.c0 + a.c0) * a.c1};
}

}  // namespace millrace::lanes

#pragma once

#include "gpu_worker/cpu/lanes/pair_kernels.hpp"

namespace millrace::lanes {

/// The NTT's arithmetic with an element in each lane. See `ScalarButterflies`.
template <class Lanes, class Field>
struct LaneButterflies {
    using Fr = Field;
    using R = Radix<Lanes, Fr>;
    using SplitValue = Lazy<R, 8, 5>;
    using MergeValue = Lazy<R, 4, 2>;
    using Twiddle = PreparedFactor<R>;

    static constexpr std::size_t width = Lanes::width;
    static constexpr Fr unit{Fr::M::power_of_two(limb_bits * R::limb_count)};

    MILLRACE_LANE_INLINE static Lazy<R, 1> gather(const Limb* const* rows, std::size_t offset) {
        return load<R>(rows, offset);
    }

    template <class Value>
    MILLRACE_LANE_INLINE static void scatter(const Value& value, Limb* const* rows, std::size_t offset) {
        store(canonical(value), rows, offset);
    }

    template <class Value>
    MILLRACE_LANE_INLINE static Lazy<R, 2> narrow(const Value& value) {
        return reduced(value);
    }
};

template <class Lanes, class Curve>
constexpr Kernels<Curve> make_kernels() {
    return {LanePairAdder<Lanes, typename Curve::Fp>::kernels(),
            LanePairAdder<Lanes, typename Curve::Fp, Pairs::equal>::kernels(),
            LanePairAdder<Lanes, typename Curve::Fp2>::kernels(),
            LanePairAdder<Lanes, typename Curve::Fp2, Pairs::equal>::kernels(),
            NttTiles<LaneButterflies<Lanes, typename Curve::Fr>>::kernels()};
}

}  // namespace millrace::lanes

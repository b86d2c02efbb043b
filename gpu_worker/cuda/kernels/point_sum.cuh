#pragma once

#include "common/algebra/point.hpp"
#include "gpu_worker/cuda/kernels/team.cuh"

namespace millrace::cuda {

/// A point in a team's registers, with the complete additions of `Xyzz`. Those branch on their operands; here a team
/// may have to follow its warp through arithmetic that it does not need, and then discards the results.
template <class F>
struct PointSum {
    using Lanes = Team<F>;
    using Value = typename Lanes::Value;

    Value x, y, zz, zzz;

    static __device__ __forceinline__ PointSum infinity() {
        return {Value::zero(), Value::zero(), Value::zero(), Value::zero()};
    }

    static __device__ __forceinline__ PointSum load(const Xyzz<F>& source) {
        return {Lanes::load(source.x), Lanes::load(source.y), Lanes::load(source.zz), Lanes::load(source.zzz)};
    }

    __device__ __forceinline__ void store(Xyzz<F>& destination) const {
        Lanes::store(destination.x, x);
        Lanes::store(destination.y, y);
        Lanes::store(destination.zz, zz);
        Lanes::store(destination.zzz, zzz);
    }

    /// The curves' orders are odd, so y = 0 only at infinity.
    __device__ __forceinline__ void add(const Affine<Value>& other) {
        const bool absent = other.y.is_zero();
        const bool empty = zz.is_zero();
        if (empty && !absent) *this = {other.x, other.y, Value::one(), Value::one()};
        const bool adds = !empty && !absent;
        if (!Lanes::must_follow(adds)) return;
        const Value run = other.x * zz - x;
        const Value rise = other.y * zzz - y;
        add_offset(adds, run, rise);
    }

    /// Null is infinity. Coordinates are read as they are needed: two whole points would not fit in registers.
    __device__ __forceinline__ void add(const Xyzz<F>* other) {
        const Value other_zz = coordinate(other, &Xyzz<F>::zz);
        const bool absent = other_zz.is_zero();
        const bool empty = zz.is_zero();
        if (empty && !absent) *this = load(*other);
        const bool adds = !empty && !absent;
        if (!Lanes::must_follow(adds)) return;
        assign_if(adds, x, x * other_zz);
        const Value run = coordinate(other, &Xyzz<F>::x) * zz - x;
        assign_if(adds, zz, zz * other_zz);
        const Value other_zzz = coordinate(other, &Xyzz<F>::zzz);
        assign_if(adds, y, y * other_zzz);
        const Value rise = coordinate(other, &Xyzz<F>::y) * zzz - y;
        assign_if(adds, zzz, zzz * other_zzz);
        add_offset(adds, run, rise);
    }

private:
    static __device__ __forceinline__ Value coordinate(const Xyzz<F>* point, F Xyzz<F>::*which) {
        return point != nullptr ? Lanes::load(point->*which) : Value::zero();
    }

    static __device__ __forceinline__ void assign_if(bool condition, Value& target, const Value value) {
        if (condition) target = value;
    }

    /// Adds the point whose coordinates, over this one's denominators, are (x + run, y + rise).
    __device__ __forceinline__ void add_offset(bool adds, Value run, Value rise) {
        const bool same_x = run.is_zero();
        const bool same_y = rise.is_zero();
        const bool doubles = adds && same_x && same_y;
        if (Lanes::must_follow(doubles)) {
            // The tangent's slope is 3 x^2 / 2 y. With it the chord's formulas double, but for one term of the new x.
            const Value xx = x.square();
            assign_if(doubles, rise, xx.doubled() + xx);
            assign_if(doubles, run, y.doubled());
        }
        // For opposite points `run` is zero, and so zz becomes zero: infinity.
        const Value run2 = run.square();
        const Value run3 = run * run2;
        assign_if(adds, zz, zz * run2);
        const Value q = x * run2;
        assign_if(adds, zzz, zzz * run3);
        Value offset = q.doubled();
        assign_if(!doubles, offset, offset + run3);
        assign_if(adds, x, rise.square() - offset);
        assign_if(adds, y, Value::sum_of_products(rise, q - x, -y, run3));
    }
};

}  // namespace millrace::cuda

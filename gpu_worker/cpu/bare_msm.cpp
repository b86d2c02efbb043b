#include "gpu_worker/cpu/bare_msm.hpp"

#include <chrono>
#include <random>

#include "gpu_worker/cpu/msm.hpp"

namespace millrace {
namespace {

constexpr std::size_t walk_points = 1 << 14;

template <class Fr>
Scalar draw_scalar(std::mt19937_64& random) {
    for (;;) {
        const Scalar value = Scalar{random(), random(), random(), random()} >> (256 - Fr::bits);
        if (value < Fr::modulus()) return value;
    }
}

/// Random walks on the group, whose points are as good as independent.
template <class Curve>
std::vector<G1Affine<Curve>> draw_points(std::size_t count) {
    const auto draw = [](std::mt19937_64& random) {
        return multiply(Curve::g1, draw_scalar<typename Curve::Fr>(random));
    };
    std::mt19937_64 step_random(count);
    std::array<G1Affine<Curve>, 64> steps;
    for (auto& step : steps) step = draw(step_random).to_affine();
    std::vector<G1Affine<Curve>> points(count);
    parallel_ranges(count, walk_points, [&](std::size_t begin, std::size_t end) {
        std::mt19937_64 random(begin);
        std::vector<G1<Curve>> walk(end - begin, draw(random));
        for (std::size_t i = 1; i < walk.size(); ++i) walk[i] = walk[i - 1] + steps[random() % steps.size()];
        batch_to_affine<typename Curve::Fp>(walk, std::span(points).subspan(begin, walk.size()));
    });
    return points;
}

template <class Curve>
double time_msm_on(std::size_t count) {
    using Fp = typename Curve::Fp;
    const std::vector<Affine<Fp>> points = draw_points<Curve>(count);
    const Bases<Fp> bases({{UnalignedSpan<Affine<Fp>>(points), [](std::size_t i) { return i; }}}, [](auto) {});
    std::mt19937_64 random(1);
    std::vector<Scalar> input(count);
    for (Scalar& scalar : input) scalar = draw_scalar<typename Curve::Fr>(random);
    HostBuffer<SignedScalar> values;
    HostBuffer<std::uint8_t> bit_lengths;
    const ScalarTable scalars{values.take(count), bit_lengths.take(count)};
    MsmMemory memory;
    const auto sum = [&] {
        parallel_ranges(count, walk_points, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) scalars.set(i, input[i], Curve::Fr::modulus());
        });
        Msm<Fp> msm(bases, scalars, memory);
        DivisibleSum* const sums[] = {&msm};
        DivisibleSum::compute(sums, thread_count());
        return msm.result();
    };
    const Xyzz<Fp> warm_up = sum();
    const auto began = std::chrono::steady_clock::now();
    const Xyzz<Fp> timed = sum();
    const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - began;
    MILLRACE_CHECK(timed == warm_up);
    return taken.count();
}

}  // namespace

double time_bare_msm(CurveId curve, std::size_t points) {
    return with_curve(curve, [&]<class Curve>(Curve) { return time_msm_on<Curve>(points); });
}

}  // namespace millrace

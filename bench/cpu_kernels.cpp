// The CPU back end's kernels, on one thread. MILLRACE_CPU_PATH chooses the instructions.

#include <benchmark/benchmark.h>

#include <thread>

#include "common/algebra/batch.hpp"
#include "common/algebra/curves.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/cpu/msm.hpp"
#include "gpu_worker/cpu/ntt.hpp"
#include "tests/support/random.hpp"

namespace millrace {
namespace {

using testing::Random;
using testing::random_element;

template <class F>
std::vector<F> random_elements(std::size_t count) {
    Random random(count);
    std::vector<F> values(count);
    for (F& value : values) value = random_element<F>(random);
    return values;
}

/// A random walk on the group.
template <class Curve, class F>
std::vector<Affine<F>> random_points(std::size_t count) {
    Affine<F> generator;
    if constexpr (std::is_same_v<F, typename Curve::Fp>) {
        generator = Curve::g1;
    } else {
        generator = Curve::g2;
    }
    const auto scalars = random_elements<typename Curve::Fr>(64);
    std::vector<Affine<F>> steps;
    steps.reserve(scalars.size());
    for (const auto& scalar : scalars) steps.push_back(multiply(generator, scalar.to_int()).to_affine());
    Random random(1);
    std::vector<Xyzz<F>> walk(count, Xyzz<F>::from_affine(generator));
    for (std::size_t i = 1; i < count; ++i) walk[i] = walk[i - 1] + steps[random() % steps.size()];
    std::vector<Affine<F>> points(count);
    batch_to_affine<F>(walk, points);
    return points;
}

void report_time_each(benchmark::State& state, std::size_t count) {
    state.counters["each"] = {static_cast<double>(count),
                              benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

template <class F>
void product(benchmark::State& state) {
    std::vector<F> values = random_elements<F>(64);
    const F factor = values[0];
    while (state.KeepRunning()) {
        for (F& value : values) value *= factor;
        benchmark::DoNotOptimize(values.data());
    }
    report_time_each(state, values.size());
}

template <class F>
void inverse(benchmark::State& state) {
    F value = random_elements<F>(1)[0];
    while (state.KeepRunning()) benchmark::DoNotOptimize(value = value.inverse() + F::one());
}

template <class Curve, class F>
void affine_addition(benchmark::State& state) {
    const std::size_t count = BucketAccumulator<F>::default_batch_size;
    std::vector<Affine<F>> points = random_points<Curve, F>(3 * count);
    std::vector<PointPair<F>> pairs(count);
    Random random(1);
    for (std::size_t i = 0; i < count; ++i) {
        pairs[i] = {PointRef<F>::to(&points[i], false), PointRef<F>::to(&points[count + i], random() % 2 == 0),
                    PointRef<F>::to(&points[2 * count + i], false)};
    }
    PairAdder<F> adder;
    while (state.KeepRunning()) adder.add(pairs);
    report_time_each(state, count);
}

/// The arguments are the log of the number of points, the scalars' length in bits, and whether there are tables.
template <class Curve, class F>
void msm(benchmark::State& state) {
    using Fr = typename Curve::Fr;
    const std::size_t count = std::size_t{1} << state.range(0);
    const std::vector<Affine<F>> points = random_points<Curve, F>(count);
    const Bases<F> bases({{UnalignedSpan<Affine<F>>(points), [](std::size_t i) { return i; }}}, [](auto) {});
    std::vector<Fr> scalars = random_elements<Fr>(count);
    for (std::size_t i = 0; i < count && state.range(1) < Fr::bits; ++i) {
        scalars[i].montgomery =
            Scalar{scalars[i].montgomery.limb[0], scalars[i].montgomery.limb[1]} >> (128 - state.range(1));
    }
    std::vector<SignedScalar> values(count);
    std::vector<std::uint8_t> bit_lengths(count);
    const ScalarTable table{values, bit_lengths};
    const auto decompose = [&] {
        for (std::size_t i = 0; i < count; ++i) table.set(i, scalars[i].montgomery, Fr::modulus());
    };
    std::shared_ptr<MsmTables<F>> tables;
    if (state.range(2) != 0) {
        decompose();
        tables = std::make_shared<MsmTables<F>>(plan_tables(bases.scalar_of(), bit_lengths, sizeof(Affine<F>), -1));
        tables->fill(bases, {});
    }
    MsmMemory memory;
    while (state.KeepRunning()) {
        decompose();
        Msm<F> sum(bases, table, memory, tables);
        DivisibleSum* const sums[] = {&sum};
        DivisibleSum::compute(sums, 1);
        benchmark::DoNotOptimize(sum.result());
    }
}

/// Returns once no thread of the process computes any more.
void await_idle() {
    for (std::clock_t before = -CLOCKS_PER_SEC; std::clock() - before > CLOCKS_PER_SEC / 1000;) {
        before = std::clock();
        std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
}

/// A batch through the back end, after one like it. The arguments are the log of the number of scalars, the number of
/// polynomials that they make, and whether memory is lent. "each" is a polynomial.
template <class Curve>
void commit(benchmark::State& state) {
    const std::size_t count = std::size_t{1} << state.range(0), polynomials = state.range(1);
    const std::vector<G1Affine<Curve>> points = random_points<Curve, typename Curve::Fp>(count / polynomials);
    std::vector<Scalar> scalars;
    for (const auto& value : random_elements<typename Curve::Fr>(count)) scalars.push_back(value.montgomery);
    const BatchView batch{std::vector<std::uint32_t>(polynomials, points.size()), {scalars}};
    const auto backend = make_cpu_backend();
    backend->lend_memory(state.range(2) << 30);
    const auto setup = backend->load(KzgSetup<Curve>{.points = UnalignedSpan<G1Affine<Curve>>(points)});
    double first_ms = 0;
    for (const PhaseTime& phase : setup->commit(batch, [] {}).phases) first_ms += phase.ms;
    await_idle();
    while (state.KeepRunning()) state.counters["recode_ms"] = setup->commit(batch, [] {}).phases[1].ms;
    state.counters["first_ms"] = first_ms;
    report_time_each(state, polynomials);
}

/// Three vectors go to the coset, as in a proof: six NTTs and the scaling between them. "each" is a sixth of that.
template <class Curve>
void ntt(benchmark::State& state) {
    using Fr = typename Curve::Fr;
    const CosetExtension<Fr> extension(zkey_domain<Curve>(state.range(0)), lanes::active_ntt_kernels<Curve>());
    const std::vector<Fr> values = random_elements<Fr>(extension.size());
    HostBuffer<Fr> memory[3];
    Fr* vectors[3];
    for (int i = 0; i < 3; ++i) {
        vectors[i] = memory[i].take(values.size()).data();
        std::copy(values.begin(), values.end(), vectors[i]);
    }
    while (state.KeepRunning()) extension.extend(vectors);
    report_time_each(state, 6);
}

template <class Curve>
void register_kernels(const std::string& curve) {
    using Fp = typename Curve::Fp;
    using Fp2 = typename Curve::Fp2;
    const auto add = [&](const std::string& name, void (*kernel)(benchmark::State&)) {
        return benchmark::RegisterBenchmark((curve + "/" + name).c_str(), kernel);
    };
    add("product", product<Fp>);
    add("inverse", inverse<Fp>);
    add("g1_addition", affine_addition<Curve, Fp>);
    add("g2_addition", affine_addition<Curve, Fp2>);
    const auto add_msm = [&](const std::string& name, void (*kernel)(benchmark::State&)) {
        return add(name, kernel)
            ->ArgNames({"log", "bits", "tables"})
            ->Unit(benchmark::kMillisecond)
            ->ArgsProduct({{16}, {1, 255}, {0, 1}});
    };
    // Twice the points with scalars half as long is what GLV would leave to do, after its own costs.
    add_msm("g1_msm", msm<Curve, Fp>)->ArgsProduct({{18, 20}, {255}, {0}})->ArgsProduct({{17, 19}, {127}, {0}});
    add_msm("g2_msm", msm<Curve, Fp2>);
    add("commit", commit<Curve>)
        ->ArgNames({"log", "polynomials", "lent"})
        ->Unit(benchmark::kMillisecond)
        ->ArgsProduct({{20}, {1, 8, 16, 256, 1024, 4096, 16384}, {0, 1}})
        ->ArgsProduct({{18}, {64}, {0, 1}});
    add("ntt", ntt<Curve>)->Arg(16)->Arg(20)->Unit(benchmark::kMillisecond);
}

}  // namespace
}  // namespace millrace

int main(int argc, char** argv) {
    millrace::limit_threads(1);
    millrace::register_kernels<millrace::Bn254>("bn254");
    millrace::register_kernels<millrace::Bls12381>("bls12-381");
    benchmark::Initialize(&argc, argv);
    benchmark::AddCustomContext("cpu_path", std::string(millrace::cpu_path_name(millrace::active_cpu_path)));
    benchmark::RunSpecifiedBenchmarks();
}

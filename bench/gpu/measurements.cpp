#include "bench/gpu/measurements.hpp"

#include <algorithm>
#include <array>

#include "bench/gpu/known_bases.hpp"
#include "bench/gpu/limits.hpp"
#include "bench/gpu/products.hpp"
#include "common/base/error.hpp"
#include "gpu_worker/cuda/msm.hpp"
#include "gpu_worker/cuda/quotient.hpp"
#include "tests/support/random.hpp"

namespace millrace::bench {
namespace {

/// The median of three runs of `work`, after one to warm up. `prepare` comes before each, and is not timed.
double median_ms(const cuda::Stream& stream, const std::function<void()>& prepare, const std::function<void()>& work) {
    const cuda::Event begun(cuda::Event::Use::timing);
    const cuda::Event ended(cuda::Event::Use::timing);
    std::array<double, 4> times{};
    for (double& ms : times) {
        prepare();
        stream.record(begun);
        work();
        stream.record(ended);
        ended.await();
        ms = ended.ms_since(begun);
    }
    std::sort(times.begin() + 1, times.end());
    return times[2];
}

void report(CurveId curve, const std::string& what, bool is_right, double value, const char* unit,
            const std::string& limit) {
    if (!is_right) fail(Fault::device, "{} {} gave a wrong result", curve_name(curve), what);
    fmt::print("{:<10} {:<34} {:>10.3f} {:<4} {}\n", curve_name(curve), what, value, unit, limit);
    std::fflush(stdout);
}

template <class T>
T read_one(const cuda::Stream& stream, const T* device) {
    T value;
    stream.download(&value, device, sizeof(T));
    stream.await();
    return value;
}

template <class Curve>
void products(const cuda::Device& device, unsigned log_size) {
    using Fp = typename Curve::Fp;
    const std::uint32_t blocks = 24 * device.multiprocessors;
    const std::uint32_t rounds = 1U << log_size / 2;
    testing::Random random(1);
    std::vector<Fp> values(blocks * cuda::block_threads);
    for (Fp& value : values) value = testing::random_element<Fp>(random);

    const cuda::Stream stream;
    cuda::Arena arena;
    const auto on_device = arena.plan<Fp>(values.size());
    arena.allocate("the benchmark");
    const double ms = median_ms(
        stream, [&] { stream.await_upload<Fp>(on_device.data(), values); },
        [&] {
            stream.launch(product_kernel<Fp>(), {dim3(blocks)}, {on_device.data(), rounds});
        });

    bool is_right = true;
    for (int sample = 0; sample < 200; ++sample) {
        const std::size_t i = random() % values.size();
        is_right &= read_one(stream, on_device.data() + i) == product_chain(values[i], rounds);
    }
    report(Curve::id, "base-field products", is_right, 2.0 * rounds * values.size() / ms / 1e6, "G/s",
           product_limit(Curve::id));
}

/// a, b and c are each a constant plus a multiple of one power of x, which is easily evaluated anywhere.
template <class Curve>
void ntt(unsigned log_size, const cuda::Tuning& tuning) {
    using Fr = typename Curve::Fr;
    const Domain<Fr> domain = zkey_domain<Curve>(log_size);
    testing::Random random(2);
    const Fr constant = testing::random_element<Fr>(random);
    const Fr factor = testing::random_element<Fr>(random);
    const std::array<Limb, 3> degrees = {random() % domain.size() | 1, random() % domain.size(), domain.size() - 1};

    // Montgomery forms serve as the plain values, which saves converting them.
    std::vector<Scalar> values;
    for (const Limb degree : degrees) {
        const Fr step = power(domain.root, degree);
        Fr term = factor;
        for (std::uint64_t i = 0; i < domain.size(); ++i, term *= step) values.push_back((term + constant).montgomery);
    }

    const cuda::Stream stream;
    cuda::Arena arena;
    cuda::Quotient quotient(arena, cuda::scalar_kernels(Curve::id), cuda::plan_ntt(domain, tuning));
    arena.allocate("the benchmark");
    quotient.upload_tables(stream);
    const double ms = median_ms(
        stream, [&] { stream.await_upload<Scalar>(quotient.vector(0), values); },
        [&] { quotient.enqueue(stream, cuda::ThirdVector::given); });

    bool is_right = true;
    for (int sample = 0; sample < 1000; ++sample) {
        const std::uint64_t row = random() % domain.size();
        const Fr x = domain.shift * power(domain.root, row);
        const auto at = [&](int vector) {
            return Fr::from_int((factor * power(x, degrees[vector]) + constant).montgomery);
        };
        is_right &= read_one(stream, quotient.vector(0) + row) == (at(0) * at(1) - at(2)).to_int();
    }
    report(Curve::id, fmt::format("NTT 2^{} (a sixth of a quotient)", log_size), is_right, ms / 6, "ms",
           ntt_limit(log_size));
}

struct Workload {
    const char* name;
    std::vector<Scalar> scalars;
    std::uint64_t wide_count;
    /// Of the sum over `known_bases`.
    Scalar logarithm;
};

template <class Fr>
Workload make_workload(const char* name, std::size_t count, const std::function<Scalar()>& draw) {
    Workload workload{name, std::vector<Scalar>(count)};
    for (Scalar& scalar : workload.scalars) {
        scalar = draw();
        workload.wide_count += Scalar{127} < scalar;
    }
    workload.logarithm = known_logarithm<Fr>(workload.scalars);
    return workload;
}

/// Returns the last workload's milliseconds.
template <class F>
double msm(const cuda::Device& device, CurveId curve, const char* name, const cuda::GroupKernels& group,
           const Affine<F>& generator, std::span<const Workload> workloads, unsigned log_size,
           const cuda::Tuning& tuning) {
    const std::size_t count = std::size_t{1} << log_size;
    const cuda::Stream stream, sorting(cuda::Stream::Priority::urgent);
    const cuda::SortAhead ahead{sorting, {}, {}, {}};
    cuda::Arena arena;
    const cuda::BaseIndex index(count, tuning);
    const cuda::DeviceBases bases(arena, group, index);
    const cuda::BaseSets sets{&bases};
    const cuda::Msm engine(arena, device, cuda::scalar_kernels(curve), {sets}, tuning);
    const auto scalars = arena.plan<Scalar>(count);
    const cuda::PinnedMemory planes(cuda::max_plane_bytes(sets));
    arena.allocate("the benchmark");
    const std::vector<Affine<F>> points = known_bases(generator, count);
    bases.upload(stream, {group, std::as_bytes(std::span(points))}, tuning);

    double ms = 0;
    for (const Workload& workload : workloads) {
        stream.await_upload<Scalar>(scalars.data(), workload.scalars);
        cuda::Windows windows{};
        ms = median_ms(
            stream, [] {},
            [&] {
                windows = engine.enqueue(stream, scalars.data(), workload.wide_count, sets, planes.as<std::byte>(),
                                         nullptr, &ahead);
            });
        const bool is_right =
            cuda::combine_planes(windows, planes.as<Xyzz<F>>()) == multiply(generator, workload.logarithm);
        report(curve, fmt::format("{} MSM 2^{}, {}", name, log_size, workload.name), is_right, ms, "ms",
               msm_limit(curve, name == std::string_view("G2"), log_size, &workload == workloads.data()));
    }
    return ms;
}

template <class Curve>
void msms(const cuda::Device& device, unsigned log_size, const cuda::Tuning& tuning) {
    using Fr = typename Curve::Fr;
    const std::size_t count = std::size_t{1} << log_size;
    testing::Random random(3);
    const auto uniform = [&] { return testing::random_element<Fr>(random).montgomery; };
    const Workload workloads[] = {
        make_workload<Fr>("uniform", count, uniform),
        make_workload<Fr>("all equal", count, [value = uniform()] { return value; }),
        make_workload<Fr>("99% bits", count, [&] { return random() % 100 == 0 ? uniform() : Scalar{random() % 2}; })};
    msm(device, Curve::id, "G1", cuda::g1_kernels(Curve::id), Curve::g1, workloads, log_size, tuning);
    msm(device, Curve::id, "G2", cuda::g2_kernels(Curve::id), Curve::g2, workloads, log_size, tuning);
}

template <class Curve>
double bare_msm(const cuda::Device& device, unsigned log_size, const cuda::Tuning& tuning) {
    using Fr = typename Curve::Fr;
    testing::Random random(3);
    const Workload workload = make_workload<Fr>("uniform", std::size_t{1} << log_size,
                                                [&] { return testing::random_element<Fr>(random).montgomery; });
    return msm(device, Curve::id, "G1", cuda::g1_kernels(Curve::id), Curve::g1, {&workload, 1}, log_size, tuning);
}

}  // namespace

void measure_products(const cuda::Device& device, CurveId curve, unsigned log_size) {
    with_curve(curve, [&]<class Curve>(Curve) { products<Curve>(device, log_size); });
}

void measure_ntt(CurveId curve, unsigned log_size, const cuda::Tuning& tuning) {
    with_curve(curve, [&]<class Curve>(Curve) { ntt<Curve>(log_size, tuning); });
}

void measure_msms(const cuda::Device& device, CurveId curve, unsigned log_size, const cuda::Tuning& tuning) {
    with_curve(curve, [&]<class Curve>(Curve) { msms<Curve>(device, log_size, tuning); });
}

double measure_bare_msm(const cuda::Device& device, CurveId curve, unsigned log_size, const cuda::Tuning& tuning) {
    return with_curve(curve, [&]<class Curve>(Curve) { return bare_msm<Curve>(device, log_size, tuning); });
}

}  // namespace millrace::bench

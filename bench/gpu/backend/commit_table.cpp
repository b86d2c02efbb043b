#include "bench/gpu/backend/commit_table.hpp"

#include "bench/gpu/known_bases.hpp"
#include "common/base/error.hpp"
#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/os/shared_memory.hpp"
#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/kzg/committer.hpp"
#include "tests/support/random.hpp"

namespace millrace::bench {
namespace {

double ms_since(std::chrono::steady_clock::time_point start) {
    return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
}

template <class Curve>
std::vector<std::uint8_t> known_commitments(std::span<const Scalar> scalars, std::size_t length) {
    std::vector<G1<Curve>> sums;
    for (; !scalars.empty(); scalars = scalars.subspan(length))
        sums.push_back(multiply(Curve::g1, known_logarithm<typename Curve::Fr>(scalars.first(length))));
    std::vector<G1Affine<Curve>> points(sums.size());
    batch_to_affine<typename Curve::Fp>(sums, points);
    return encode_commitments<Curve>(points);
}

struct TimedBatch {
    double ms;
    std::vector<PhaseTime> phases;
};

/// The median of five runs, after one to warm up.
TimedBatch time_batch(Committer& committer, const BatchView& batch, const std::vector<std::uint8_t>& known) {
    std::vector<TimedBatch> runs(6);
    for (TimedBatch& run : runs) {
        const auto start = std::chrono::steady_clock::now();
        const ProofOutcome outcome = committer.commit(batch, [] {});
        run = {ms_since(start), outcome.phases};
        if (!outcome.valid || outcome.proof.bytes != known)
            fail(Fault::device, "a batch of {} polynomials gave a wrong commitment", batch.lengths.size());
    }
    std::sort(runs.begin() + 1, runs.end(), [](const auto& left, const auto& right) { return left.ms < right.ms; });
    return runs[3];
}

template <class Curve>
void commitments(Backend& backend, unsigned log_size, double bare_ms) {
    const std::size_t count = std::size_t{1} << log_size;
    const SharedMemory segment(SharedMemory::allocate("millrace-benchmark", count * sizeof(Scalar)),
                               SharedMemory::Access::read_write);
    const std::span scalars(reinterpret_cast<Scalar*>(segment.writable_bytes().data()), count);
    testing::Random random(5);
    for (Scalar& scalar : scalars) scalar = testing::random_element<typename Curve::Fr>(random).montgomery;
    const Pinned pinned(backend, segment.bytes());

    const std::vector<G1Affine<Curve>> points = known_bases(Curve::g1, count);
    const auto start = std::chrono::steady_clock::now();
    const auto committer = make_committer<Curve>(backend, {.points = UnalignedSpan<G1Affine<Curve>>(points)});
    fmt::print("{:<10} a setup of 2^{} points loaded on {} in {:.0f} ms. {}\n", curve_name(Curve::id), log_size,
               backend.device(), ms_since(start), committer->plan());
    fmt::print("{:>11} {:>8} {:>10} {:>7}  {:<13} {}\n", "polynomials", "length", "ms", "x bare", "target",
               "phases, in ms");
    fmt::print("{:>11} {:>8} {:>10.3f}\n", "bare MSM", count, bare_ms);

    for (const std::size_t polynomials : {1, 8, 16, 256, 1024, 4096}) {
        const auto length = static_cast<std::uint32_t>(count / polynomials);
        if (length == 0 || !is_within_limits({polynomials, count})) break;
        const TimedBatch run = time_batch(*committer, {std::vector(polynomials, length), {scalars}},
                                          known_commitments<Curve>(scalars, length));
        const double target = polynomials == 1 ? 1.15 : 2.5;
        fmt::print("{:>11} {:>8} {:>10.3f} {:>7.2f}  {:<4} {:<7}", polynomials, length, run.ms, run.ms / bare_ms,
                   target, run.ms <= target * bare_ms ? "met" : "MISSED");
        for (const PhaseTime& phase : run.phases) fmt::print("  {} {:.2f}", phase.name, phase.ms);
        fmt::print("\n");
        std::fflush(stdout);
    }
}

}  // namespace

void measure_commitments(Backend& backend, CurveId curve, unsigned log_size, double bare_ms) {
    with_curve(curve, [&]<class Curve>(Curve) { commitments<Curve>(backend, log_size, bare_ms); });
}

}  // namespace millrace::bench

#include "bench/gpu/backend/partition_timing.hpp"

#include "bench/gpu/kernel_table.hpp"
#include "bench/gpu/kernel_time.hpp"
#include "bench/gpu/sweeps.hpp"
#include "gpu_worker/cuda/tuning_values.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::bench {
namespace {

/// A key and a partition whose sums are known.
template <class Curve>
class Trial {
public:
    Trial(const std::string& uuid, unsigned log_size, testing::Values values)
        : pinning_(cuda::make_tuned_backend(uuid, {})),
          key_(std::size_t{1} << log_size, 1, log_size, 4099),
          partition_(*pinning_, key_, Partition::draw(key_, std::size_t{1} << log_size, values, random_)) {}

    [[nodiscard]] const ProvingKey<Curve>& key() const { return key_.key(); }

    std::vector<PhaseTime> run(ResidentKey<Curve>& resident, const std::string& tuning) const {
        const auto computation = resident.start(partition_.view(), B1Sum::skip);
        computation->await_input();
        const Sums<Curve> sums = computation->await_sums();
        if (const std::string wrong = partition_.wrong_sums(sums, B1Sum::skip); !wrong.empty())
            fail(Fault::device, "on {} with {}, these sums are wrong:{}", curve_name(Curve::id), tuning_label(tuning),
                 wrong);
        return sums.phases;
    }

private:
    using Partition = testing::KnownPartition<Curve>;

    testing::Random random_{4};
    std::unique_ptr<Backend> pinning_;
    TransparentKey<Curve> key_;
    Partition partition_;
};

template <class Curve>
void print_partitions(const std::string& uuid, unsigned log_size, testing::Values values,
                      std::span<const std::string> tunings, bool is_traced) {
    const Trial<Curve> trial(uuid, log_size, values);
    for (const std::string& tuning : tunings) {
        const auto backend = cuda::make_tuned_backend(uuid, cuda::with_values({}, tuning));
        const auto resident = backend->load(trial.key());
        // The median of three runs, after one to warm up.
        std::array<std::vector<PhaseTime>, 4> runs;
        for (std::vector<PhaseTime>& phases : runs) {
            if (is_traced) take_kernel_runs();
            phases = trial.run(*resident, tuning);
        }
        std::ranges::sort(std::span(runs).subspan(1), {}, kernel_ms<std::vector<PhaseTime>>);
        fmt::print("{} {} 2^{}, {}: {:.3f} ms (witness {:.3f}, NTT {:.3f}, H {:.3f})\n", curve_name(Curve::id),
                   values == testing::Values::uniform ? "dense" : "bits", log_size, tuning_label(tuning),
                   kernel_ms(runs[2]), phase_ms(runs[2], "msm_witness"), phase_ms(runs[2], "ntt"),
                   phase_ms(runs[2], "msm_h"));
        fmt::print("  plan: {}\n", resident->plan());
        if (is_traced) fmt::print("{}", kernel_table(take_kernel_runs()));
        std::fflush(stdout);
    }
}

}  // namespace

void measure_partitions(const std::string& uuid, unsigned log_size, std::span<const std::string> tunings) {
    static const std::optional<std::string> untraced = start_kernel_trace();
    if (untraced) fmt::print("no times by kernel: {}\n", *untraced);
    print_partitions<Bn254>(uuid, log_size, testing::Values::uniform, tunings, !untraced);
    print_partitions<Bls12381>(uuid, log_size, testing::Values::mostly_bits, tunings, !untraced);
}

void run_one_partition(const std::string& uuid, unsigned log_size, const std::string& tuning) {
    const Trial<Bls12381> trial(uuid, log_size, testing::Values::uniform);
    const auto backend = cuda::make_tuned_backend(uuid, cuda::with_values({.max_multiples = 1}, tuning));
    trial.run(*backend->load(trial.key()), tuning);
    fmt::print("a partition of 2^{} rows gave the right sums\n", log_size);
}

}  // namespace millrace::bench

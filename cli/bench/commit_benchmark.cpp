#include "cli/bench/commit_benchmark.hpp"

#include <bit>
#include <cstdlib>
#include <random>

#include "cli/bench/circuits.hpp"
#include "cli/bench/resident_cluster.hpp"
#include "cli/bench/scratch.hpp"
#include "cli/setup/powers_of_tau.hpp"
#include "client/polynomials.hpp"
#include "client/results.hpp"
#include "common/base/printable.hpp"
#include "common/base/progress_line.hpp"
#include "common/base/units.hpp"
#include "common/formats/primes.hpp"
#include "common/os/host_memory.hpp"

namespace millrace {
namespace {
namespace fs = std::filesystem;

CircuitSpec parse_commit_options(const BenchOptions& options) {
    if (options.runs == 0) fail(Fault::input, "--runs must be at least 1");
    const auto spec = CircuitSpec::parse("dense", options.curve, options.size.value_or("2^20"), options.seed);
    if (!std::has_single_bit(spec.rows)) fail(Fault::input, "with --commit, --size takes a power of two");
    // The scalars here and in segments, and the setup's points.
    const std::uint64_t needed_bytes = 8 * spec.rows * sizeof(Scalar);
    if (const std::uint64_t available_bytes = available_memory_bytes(); needed_bytes > available_bytes) {
        fail(Fault::memory, "commitments to {} scalars need {} of memory to time, and {} is available", spec.rows,
             format_bytes(needed_bytes), format_bytes(available_bytes));
    }
    return spec;
}

fs::path generate_ptau(const CircuitSpec& spec, const fs::path& folder) {
    const auto power = static_cast<unsigned>(std::countr_zero(spec.rows));
    fs::path path = folder / fmt::format("commit-{}-{}-seed{}.ptau",
                                         spec.curve == CurveId::bn254 ? "bn254" : "bls12381", spec.rows, spec.seed);
    std::error_code error;
    fs::create_directories(folder, error);
    if (error) fail(Fault::input, "cannot create {}: {}", printable(folder.string()), error.message());
    if (fs::exists(path, error)) return path;
    OutputFile file(path);
    write_insecure_ptau({spec.curve, power, spec.seed, true}, file);
    file.commit();
    return path;
}

/// Big-endian, and uniform below the modulus.
std::vector<std::byte> generate_scalars(const CircuitSpec& spec) {
    const Scalar modulus = scalar_modulus(spec.curve);
    const unsigned spare_bits = 8 * sizeof(Scalar) - modulus.bit_length();
    std::mt19937_64 random(~spec.seed);
    std::vector<std::byte> bytes(spec.rows * sizeof(Scalar));
    for (auto next = bytes.begin(); next != bytes.end();) {
        const Scalar scalar{random(), random(), random(), random() >> spare_bits};
        const auto little_endian = std::as_bytes(std::span(scalar.limb));
        if (scalar < modulus) next = std::reverse_copy(little_endian.begin(), little_endian.end(), next);
    }
    return bytes;
}

class CommitBenchmark {
public:
    CommitBenchmark(const BenchOptions& options, const CircuitSpec& spec)
        : options_(options),
          report_{.curve = spec.curve,
                  .scalars = spec.rows,
                  .processor = processor_name(),
                  .threads = restrict_cpus(options.threads),
                  .is_checked = !options.no_check},
          setup_(generate_ptau(spec, options.keep.empty() ? scratch_.path() : fs::path(options.keep))),
          scalars_(generate_scalars(spec)) {
        for (const std::uint64_t polynomials : {1, 8, 16, 256, 1024, 4096}) {
            if (polynomials <= spec.rows) report_.rows.push_back({polynomials});
        }
    }

    CommitReport run(const fs::path& millrace, const BareMsmCommand& bare_msm) {
        progress_.show("bench: starting a cluster");
        const fs::path folder = scratch_.path() / "cluster";
        ResidentCluster cluster(millrace, folder, options_.backend, {setup_});
        client::Client client(protocol::Address(folder.string()), {});
        const Checking checking = report_.is_checked ? Checking::by_default : Checking::waived;

        progress_.show("bench: warming up, and waiting for the cluster to precompute its tables");
        for (const CommitRow& row : report_.rows) time_row(client, row, checking);
        cluster.await_rest();
        for (unsigned round = 1; round <= options_.runs; ++round) {
            progress_.show(fmt::format("bench: run {} of {}", round, options_.runs));
            CapturedProcess bare(bare_msm(report_.curve, report_.scalars));
            bare.expect_success();
            report_.bare_msm_ms.push_back(std::strtod(bare.output().c_str(), nullptr));
            for (CommitRow& row : report_.rows) row.runs_ms.push_back(time_row(client, row, checking));
        }
        progress_.show("bench: checking the commitments");
        for (CommitRow& row : report_.rows) row.checked_ms = time_row(client, row, Checking::asked);
        return report_;
    }

private:
    double time_row(client::Client& client, const CommitRow& row, Checking checking) {
        const std::size_t polynomial_bytes = scalars_.size() / row.polynomials;
        std::vector<Polynomial> polynomials(row.polynomials);
        for (std::size_t index = 0; index < polynomials.size(); ++index) {
            polynomials[index] = std::span(scalars_).subspan(index * polynomial_bytes, polynomial_bytes);
        }
        const auto start = std::chrono::steady_clock::now();
        const protocol::JobResult result = client.commit(ResidentCluster::circuit_name, polynomials, checking);
        const std::chrono::duration<double, std::milli> taken = std::chrono::steady_clock::now() - start;

        report_.device = result.description;
        const auto joined = std::get<Commitments>(client::typed_result(result)).joined;
        const std::string commitments(joined.begin(), joined.end());
        if (first_commitments_.try_emplace(row.polynomials, commitments).first->second != commitments) {
            fail(Fault::job, "two runs gave different commitments to the same {} polynomials", row.polynomials);
        }
        return taken.count();
    }

    const BenchOptions& options_;
    Scratch scratch_;
    CommitReport report_;
    fs::path setup_;
    std::vector<std::byte> scalars_;
    /// By the number of polynomials.
    std::map<std::uint64_t, std::string> first_commitments_;
    ProgressLine progress_;
};

}  // namespace

CommitReport run_commit_benchmark(const BenchOptions& options, const fs::path& millrace,
                                  const BareMsmCommand& bare_msm) {
    return CommitBenchmark(options, parse_commit_options(options)).run(millrace, bare_msm);
}

}  // namespace millrace

#include "cli/bench/benchmark.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <functional>

#include "cli/bench/resident_cluster.hpp"
#include "cli/bench/scratch.hpp"
#include "common/base/printable.hpp"
#include "common/base/progress_line.hpp"
#include "common/formats/json.hpp"
#include "common/proof_files/verify_files.hpp"

namespace millrace {
namespace {
namespace fs = std::filesystem;

void check_options(const BenchOptions& options) {
    if (options.runs == 0) fail(Fault::input, "--runs must be at least 1");
    if (!options.filecoin && options.key.empty() != options.witness.empty())
        fail(Fault::input, "--key and --witness go together");
    if (!options.filecoin && !options.key.empty() && !options.keep.empty())
        fail(Fault::input, "--keep is for generated circuits, not --key");
    if (options.peer.empty()) return;
    if (access(options.peer.c_str(), X_OK) != 0) fail_with_errno(Fault::input, "run", printable(options.peer));
    if (!fs::is_regular_file(options.peer)) fail(Fault::input, "{} is not a program", printable(options.peer));
}

class Benchmark {
public:
    Benchmark(const BenchOptions& options, fs::path millrace) : options_(options), millrace_(std::move(millrace)) {
        report_.processor = processor_name();
        report_.threads = restrict_cpus(options.threads);
        report_.peer_path = options.peer;
        report_.memory_wanted = options.memory;
        const fs::path folder = options.keep.empty() ? scratch_.path() : fs::path(options.keep);
        if (options.filecoin) {
            report_.workload = Workload::fabricated(*options.filecoin, options.seed, options.key, folder, millrace_);
        } else if (options.key.empty()) {
            report_.workload = Workload::generated(
                CircuitSpec::parse(options.circuit, options.curve, options.size.value_or("2^16"), options.seed),
                folder);
        } else {
            report_.workload = Workload::of_files(options.key, options.witness);
        }
    }

    BenchReport run() {
        time_in_turns();
        if (options_.memory) {
            progress_.show("bench: measuring memory");
            report_.prove.peak_pss_bytes = peak_pss_bytes(prove_command());
            verify_and_remove_proof("prove");
        }
        if (options_.memory && report_.peer) {
            report_.peer->peak_pss_bytes = peak_pss_bytes(peer_command());
            verify_and_remove_proof("the peer");
        }
        return report_;
    }

private:
    void time_in_turns() {
        std::optional<ResidentCluster> cluster;
        std::vector<std::function<void()>> turns{[&] { time_prove(); }};
        if (!options_.peer.empty()) turns.emplace_back([&] { time_peer(); });
        if (options_.resident) {
            progress_.show("bench: starting a cluster");
            cluster.emplace(millrace_, scratch_.path() / "cluster", options_.backend,
                            report_.workload.circuit_arguments());
            progress_.show("bench: waiting for the cluster to precompute its tables");
            cluster->prove(report_.workload.job_arguments(), proof_, publics_);
            verify_and_remove_proof("the cluster");
            cluster->await_rest();
            turns.emplace_back([&] { time_resident(*cluster); });
        }
        for (std::uint64_t round = 0; round <= options_.runs; ++round) {
            progress_.show(round == 0 ? "bench: warming up" : fmt::format("bench: run {} of {}", round, options_.runs));
            if (round <= 1) start_series();
            for (const auto& turn : turns) turn();
            std::reverse(turns.begin(), turns.end());  // So that no prover always goes first.
        }
    }

    void start_series() {
        report_.prove = {};
        report_.phases.clear();
        if (!options_.peer.empty()) report_.peer.emplace();
        if (options_.resident) report_.resident.emplace();
    }

    [[nodiscard]] ChildProcess::Command peer_command() const {
        return {options_.peer, {report_.workload.key, report_.workload.witness, proof_, publics_}};
    }

    [[nodiscard]] ChildProcess::Command prove_command() const {
        std::vector<std::string> words = report_.workload.prove_arguments(proof_, publics_);
        words.insert(words.end(), {"--backend", options_.backend, "--timings", timings_});
        return {millrace_, words};
    }

    static void record(Series& series, const RunTime& time) {
        series.wall_ms.push_back(time.wall_ms);
        series.cpu_ms.push_back(time.cpu_ms);
    }

    void time_prove() {
        const RunTime time = time_command(prove_command());
        // After a warning such as a device's failure, the time is not what it seems.
        fmt::print(stderr, "{}", time.errors);
        record(report_.prove, time);
        verify_and_remove_proof("prove");
        record_phases();
    }

    void time_peer() {
        record(report_.peer.value(), time_command(peer_command()));
        verify_and_remove_proof("the peer");
    }

    void time_resident(ResidentCluster& cluster) {
        report_.resident.value().wall_ms.push_back(cluster.prove(report_.workload.job_arguments(), proof_, publics_));
        verify_and_remove_proof("the cluster");
    }

    void record_phases() {
        const Json timings = read_json(MappedFile(timings_));
        const auto member = [](const Json& object, std::string_view key) -> const Json& {
            const Json* value = object.find(key);
            if (value == nullptr) fail(Fault::system, "the timings that prove wrote have no \"{}\"", key);
            return *value;
        };
        report_.device = member(timings, "description").text;
        for (const Json& phase : member(timings, "phases").items) {
            const std::string& name = member(phase, "name").text;
            auto series = std::ranges::find(report_.phases, name, &PhaseSeries::name);
            if (series == report_.phases.end()) series = report_.phases.insert(series, {name, {}});
            series->ms.push_back(std::strtod(member(phase, "ms").text.c_str(), nullptr));
        }
        fs::remove(timings_);
    }

    /// Removing it keeps the next prover from passing on this one's proof.
    void verify_and_remove_proof(std::string_view prover) {
        std::optional<std::string> fault;
        const auto& request = report_.workload.filecoin;
        try {
            fault = verify_files(MappedFile(report_.workload.key), MappedFile(request ? request->publics : publics_),
                                 MappedFile(proof_))
                        .fault;
        } catch (const Error& error) {
            fault = error.what();
        }
        if (fault) fail(Fault::job, "{} gave no valid proof: {}", prover, *fault);
        ++report_.proofs_verified;
        fs::remove(proof_);
        fs::remove(publics_);
    }

    const BenchOptions& options_;
    fs::path millrace_;
    Scratch scratch_;
    fs::path proof_ = scratch_.path() / "proof.json";
    fs::path publics_ = scratch_.path() / "public.json";
    fs::path timings_ = scratch_.path() / "timings.json";
    ProgressLine progress_;
    BenchReport report_;
};

}  // namespace

BenchReport run_benchmark(const BenchOptions& options, const fs::path& millrace) {
    check_options(options);
    return Benchmark(options, millrace).run();
}

}  // namespace millrace

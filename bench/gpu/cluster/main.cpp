// Measures a resident key's proofs through a real cluster, for each way that input can reach the device.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <fstream>

#include "bench/gpu/cluster/memory_load.hpp"
#include "bench/gpu/kernel_time.hpp"
#include "bench/gpu/limits.hpp"
#include "cli/bench/resident_cluster.hpp"
#include "cli/bench/scratch.hpp"
#include "cli/bench/workload.hpp"
#include "client/client.hpp"
#include "common/base/units.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::bench {
namespace {

using Clock = std::chrono::steady_clock;
using protocol::JobResult;

constexpr const char* usage =
    "usage: millrace-gpu-cluster MILLRACE cuda|cpu SECONDS (bits|dense ROWS FOLDER | KEY WITNESS), where SECONDS is "
    "about how long each of six measurements takes, and FOLDER keeps the generated circuit";

constexpr std::size_t short_job = 2;
/// Enough partitions to fill the pipeline, and so to pin every segment that a longer job will use.
constexpr std::size_t full_job = 6;

struct InputMode {
    const char* name;
    const char* yaml;
};

constexpr InputMode modes[] = {{"pinned, packed", "vectors: packed\n"},
                               {"pinned", "vectors: plain\n"},
                               {"pageable", "vectors: plain\npin_segments: false\n"}};

double ms_since(Clock::time_point start) {
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

/// By nearest rank, so that of fewer than 100 values the 99th is the largest.
double percentile(std::vector<double> values, double percent) {
    std::sort(values.begin(), values.end());
    return values.at(static_cast<std::size_t>(std::ceil(percent / 100 * static_cast<double>(values.size()))) - 1);
}

double parse_seconds(std::string_view text) {
    double seconds = 0;
    if (std::from_chars(text.begin(), text.end(), seconds).ptr != text.end() || !(seconds > 0 && seconds <= 3600)) {
        fail(Fault::input, "{}", usage);
    }
    return seconds;
}

/// One cluster's jobs. The worker verifies every proof before it leaves.
class Jobs {
public:
    Jobs(const std::filesystem::path& folder, const Workload& workload)
        : client_(protocol::Address(folder), {}),
          witness_(client::Input::open(workload.witness)),
          circuit_(client_.status().circuits.at(0).name) {}

    /// From `submit` to the result.
    double time_one_ms() {
        const Clock::time_point start = Clock::now();
        client_.await_job(submit(1));
        return ms_since(start);
    }

    /// From when the job is accepted, so without the copying of its witnesses.
    std::pair<JobResult, double> time_stream_ms(std::size_t partitions) {
        const std::string job = submit(partitions);
        const Clock::time_point start = Clock::now();
        JobResult result = client_.await_job(job);
        return {std::move(result), ms_since(start)};
    }

    /// A retry, or a second device, would spoil the figures.
    void check_device() {
        const protocol::Status status = client_.status();
        for (const protocol::DeviceStatus& device : status.devices) {
            if (device.recent_faults > 0) fail(Fault::device, "{} failed: {}", device.device, device.last_fault);
        }
        if (status.devices.size() != 1) fail(Fault::input, "choose one GPU with CUDA_VISIBLE_DEVICES");
    }

    std::string description() {
        for (const protocol::WorkerStatus& worker : client_.status().workers) {
            if (worker.role == protocol::Role::gpu) return worker.description;
        }
        fail(Fault::system, "the cluster has lost its GPU worker");
    }

private:
    std::string submit(std::size_t partitions) {
        return client_.submit(circuit_, std::vector(partitions, witness_), {});
    }

    client::Client client_;
    client::Input witness_;
    std::string circuit_;
};

/// Returns the steady time.
double print_first_and_steady(Jobs& jobs, const std::string& note) {
    const double first_ms = jobs.time_one_ms();
    std::vector<double> later(5);
    for (double& ms : later) ms = jobs.time_one_ms();
    const double steady_ms = percentile(later, 50);
    fmt::print("  one proof, submit to result: first {:.1f} ms, then {:.1f} ms (median of {}){}\n", first_ms, steady_ms,
               later.size(), note);
    return steady_ms;
}

void print_stream(Jobs& jobs, std::size_t partitions, const std::string& host) {
    // Filling and draining the pipeline take as long in a short job as in a long one, so the difference is steady.
    const auto [short_result, short_ms] = jobs.time_stream_ms(short_job);
    const auto [result, long_ms] = jobs.time_stream_ms(partitions);
    const double wall_ms = long_ms - short_ms;
    fmt::print("  {}: {} proofs, {:.1f} ms and {} each", host, partitions,
               wall_ms / static_cast<double>(partitions - short_job), format_bytes(result.uploaded_bytes / partitions));
    if (result.device != protocol::cpu_device) {
        std::vector<double> uploads;
        uploads.reserve(partitions);
        for (const auto& partition : result.partitions) uploads.push_back(phase_ms(partition.timings, "upload"));
        fmt::print("; in kernels {:.1f}% (target 98%); upload p50 {:.3f} ms, p99 {:.3f} ms, {:.1f} GB/s",
                   100 * (kernel_ms(result.timings) - kernel_ms(short_result.timings)) / wall_ms,
                   percentile(uploads, 50), percentile(uploads, 99),
                   static_cast<double>(result.uploaded_bytes) / phase_ms(result.timings, "upload") / 1e6);
    }
    fmt::print("\n");
    std::fflush(stdout);
}

void run(const std::vector<std::string>& arguments) {
    if (arguments.size() == 2 && arguments[0] == MemoryLoad::flag) {
        return MemoryLoad::saturate(std::chrono::seconds(std::lround(parse_seconds(arguments[1]))));
    }
    if (arguments.size() < 5 || arguments.size() > 6 || (arguments[1] != "cuda" && arguments[1] != "cpu"))
        fail(Fault::input, "{}", usage);
    const std::string& backend = arguments[1];
    const double seconds = parse_seconds(arguments[2]);
    const Scratch scratch;
    const Workload workload =
        arguments.size() == 5
            ? Workload::of_files(arguments[3], arguments[4])
            : Workload::generated(CircuitSpec::parse(arguments[3], "bn254", arguments[4], 1), arguments[5]);
    const bool has_target = backend == "cuda" && arguments.size() == 6 && arguments[3] == "dense";
    const std::string note = has_target ? "; " + proof_target(workload.header.domain_size) : "";
    if (backend == "cpu") fmt::print("On the CPU there are no kernels or uploads to time.\n");

    if (backend == "cuda" && workload.header.domain_size <= cuda::Tuning{}.small_key_size) {
        fmt::print("Partitions this small run side by side, so their share of time in kernels is overstated.\n");
    }

    const std::filesystem::path config = scratch.path() / "config.yaml", folder = scratch.path() / "cluster";
    ::setenv("MILLRACE_CONFIG", config.c_str(), 1);
    for (const InputMode& mode : modes) {
        std::ofstream(config) << mode.yaml << "precompute: false\n";
        const ResidentCluster cluster(arguments[0], folder, backend, workload.circuit_arguments());
        Jobs jobs(folder, workload);
        jobs.check_device();
        fmt::print("{}, {} input, on {}\n", workload.name, mode.name, jobs.description());
        const double steady_ms = print_first_and_steady(jobs, note);
        // The cluster keeps a file for each queued witness.
        const double room = 4.0 * gibibyte / static_cast<double>(std::filesystem::file_size(workload.witness));
        const auto partitions =
            static_cast<std::size_t>(std::clamp(std::min(room, 1e3 * seconds / steady_ms), double{full_job}, 200.0));
        jobs.time_stream_ms(full_job);
        print_stream(jobs, partitions, "quiet host");
        const MemoryLoad load(std::chrono::seconds(std::min(3600L, 60 + std::lround(20 * seconds))));
        print_stream(jobs, partitions, fmt::format("memory saturated by {} CPUs", MemoryLoad::process_count()));
        jobs.check_device();
    }
}

}  // namespace
}  // namespace millrace::bench

int main(int argc, char** argv) {
    try {
        millrace::bench::run({argv + 1, argv + argc});
        return 0;
    } catch (const millrace::Error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return error.fault() == millrace::Fault::input ? 2 : 1;
    }
}

#include <algorithm>
#include <charconv>
#include <chrono>

#include "bench/gpu/backend/commit_table.hpp"
#include "bench/gpu/backend/event_timing.hpp"
#include "bench/gpu/backend/partition_timing.hpp"
#include "bench/gpu/measurements.hpp"
#include "bench/gpu/sweeps.hpp"
#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "common/os/host_memory.hpp"
#include "gpu_worker/cpu/bare_msm.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/cuda/tuning_values.hpp"

namespace millrace::bench {
namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

constexpr int no_device_status = 3, no_cupti_status = 4;

struct Options {
    enum class Mode : std::uint8_t { sweep, device, events, commit, partitions, once } mode = Mode::sweep;
    Seconds limit = std::chrono::hours(24);
    std::vector<unsigned> log_sizes;
    std::vector<std::string> tunings{""};
};

unsigned parse_number(std::string_view text, unsigned max) {
    unsigned number = 0;
    if (std::from_chars(text.begin(), text.end(), number).ptr != text.end() || number < 1 || number > max) {
        fail(Fault::input,
             "usage: millrace-gpu-kernels [--device | --events | --commit | --partitions | --once | --seconds N] "
             "[--sweep NAME=VALUE,...]... [LOG_SIZE...], with sizes from 1 to 28");
    }
    return number;
}

Options parse(const std::vector<std::string_view>& arguments) {
    Options options;
    for (auto word = arguments.begin(); word != arguments.end(); ++word) {
        if (*word == "--device" || *word == "--events") {
            options.mode = *word == "--device" ? Options::Mode::device : Options::Mode::events;
        } else if (*word == "--commit") {
            options.mode = Options::Mode::commit;
        } else if (*word == "--partitions" || *word == "--once") {
            options.mode = *word == "--once" ? Options::Mode::once : Options::Mode::partitions;
        } else if (*word == "--sweep" && word + 1 != arguments.end()) {
            options.tunings = with_sweep(options.tunings, *++word);
        } else if (*word == "--seconds" && word + 1 != arguments.end()) {
            options.limit = Seconds(parse_number(*++word, 24 * 60 * 60));
        } else {
            options.log_sizes.push_back(parse_number(*word, 28));
        }
    }
    // A bad name or value is refused before anything is timed.
    for (const std::string& tuning : options.tunings) cuda::with_values({}, tuning);
    if (options.log_sizes.empty()) {
        options.log_sizes =
            options.mode == Options::Mode::sweep ? std::vector{16U, 18U, 20U, 22U, 24U, 26U} : std::vector{20U};
    }
    std::sort(options.log_sizes.begin(), options.log_sizes.end());
    return options;
}

/// Returns why the size was left out, in whole or in part, if it was.
std::optional<std::string> measure_size(const cuda::Device& device, CurveId curve, unsigned log_size,
                                        std::span<const std::string> tunings) {
    // Three vectors of scalars and BLS12-381's bases in G2, with a margin.
    const std::uint64_t host_bytes = std::uint64_t{384} << log_size;
    if (host_bytes > available_memory_bytes())
        return fmt::format("it needs {} of host memory", format_bytes(host_bytes));
    try {
        for (const std::string& tuning : tunings) {
            if (!tuning.empty()) fmt::print("with {}:\n", tuning);
            measure_ntt(curve, log_size, cuda::with_values({}, tuning));
            measure_msms(device, curve, log_size, cuda::with_values({}, tuning));
        }
    } catch (const Error& error) {
        if (error.fault() != Fault::memory) throw;
        return error.what();
    }
    return std::nullopt;
}

void sweep(const cuda::Device& device, const Options& options) {
    const Clock::time_point start = Clock::now();
    constexpr CurveId curves[] = {CurveId::bn254, CurveId::bls12_381};
    for (const CurveId curve : curves) measure_products(device, curve, options.log_sizes.back());

    // The time for each point falls as sizes grow, so the last size's gives a safe forecast.
    Seconds per_point[std::size(curves)] = {};
    for (const unsigned log_size : options.log_sizes) {
        const auto points = static_cast<double>(std::uint64_t{1} << log_size);
        for (std::size_t index = 0; index < std::size(curves); ++index) {
            const Clock::time_point begun = Clock::now();
            std::optional<std::string> skipped = "there is too little time left";
            if (begun - start + per_point[index] * points < options.limit)
                skipped = measure_size(device, curves[index], log_size, options.tunings);
            if (skipped) {
                fmt::print("{:<10} skipped the rest of 2^{}: {}\n", curve_name(curves[index]), log_size, *skipped);
            } else {
                per_point[index] = (Clock::now() - begun) / points;
            }
        }
    }
}

/// On the CPU back end if there is no `device`.
void print_commit_tables(const cuda::Device* device, const Options& options, const std::string& tuning) {
    if (!tuning.empty()) fmt::print("with {}:\n", tuning);
    const auto backend =
        device != nullptr ? cuda::make_tuned_backend(device->uuid, cuda::with_values({}, tuning)) : make_cpu_backend();
    for (const unsigned log_size : options.log_sizes) {
        for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
            const double bare_ms = device != nullptr
                                       ? measure_bare_msm(*device, curve, log_size, cuda::with_values({}, tuning))
                                       : time_bare_msm(curve, std::size_t{1} << log_size);
            measure_commitments(*backend, curve, log_size, bare_ms);
        }
    }
}

int run(const Options& options) {
    const CudaDevices devices = find_cuda_devices();
    if (devices.uuids.empty()) {
        fmt::print("no GPU: {}\n", devices.why_none);
        if (options.mode != Options::Mode::commit) return no_device_status;
        fmt::print("These times are the CPU back end's.\n");
        print_commit_tables(nullptr, options, "");
        return 0;
    }
    const cuda::Device device = cuda::open_device(devices.uuids.front());
    fmt::print("{}, sm_{}, {} multiprocessors, {}\n", device.model, device.architecture, device.multiprocessors,
               device.uuid);
    if (options.mode == Options::Mode::sweep) sweep(device, options);
    for (const std::string& tuning : options.tunings) {
        if (options.mode == Options::Mode::commit) print_commit_tables(&device, options, tuning);
        if (options.mode == Options::Mode::once) run_one_partition(device.uuid, options.log_sizes.back(), tuning);
    }
    for (const unsigned log_size : options.log_sizes) {
        if (options.mode == Options::Mode::partitions) measure_partitions(device.uuid, log_size, options.tunings);
    }
    if (options.mode != Options::Mode::events) return 0;
    return compare_event_timing(device.uuid, options.log_sizes.back()) ? 0 : no_cupti_status;
}

}  // namespace
}  // namespace millrace::bench

int main(int argc, char** argv) {
    try {
        return millrace::bench::run(millrace::bench::parse({argv + 1, argv + argc}));
    } catch (const millrace::Error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return error.fault() == millrace::Fault::input ? 2 : 1;
    }
}

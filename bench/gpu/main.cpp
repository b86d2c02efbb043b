#include <algorithm>
#include <charconv>

#include "bench/gpu/measurements.hpp"
#include "common/base/error.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"

namespace millrace::bench {
namespace {

constexpr int no_device_status = 3;

unsigned parse_log_size(std::string_view text) {
    unsigned log_size = 0;
    if (std::from_chars(text.begin(), text.end(), log_size).ptr != text.end() || log_size < 1 || log_size > 28) {
        fail(Fault::input,
             "usage: millrace-gpu-kernels [--device | LOG_SIZE...], with sizes from 1 to 28 (default: 20 24)");
    }
    return log_size;
}

int run(const std::vector<std::string_view>& arguments) {
    std::vector<unsigned> log_sizes;
    if (arguments.empty()) {
        log_sizes = {20, 24};
    } else if (arguments.size() > 1 || arguments[0] != "--device") {
        std::transform(arguments.begin(), arguments.end(), std::back_inserter(log_sizes), parse_log_size);
    }

    const CudaDevices devices = find_cuda_devices();
    if (devices.uuids.empty()) {
        fmt::print("no GPU: {}\n", devices.why_none);
        return no_device_status;
    }
    const cuda::Device device = cuda::open_device(devices.uuids.front());
    fmt::print("{}, sm_{}, {} multiprocessors, {}\n", device.model, device.architecture, device.multiprocessors,
               device.uuid);
    if (log_sizes.empty()) return 0;

    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        measure_products(device, curve, log_sizes.back());
        for (const unsigned log_size : log_sizes) {
            measure_ntt(curve, log_size);
            measure_msms(device, curve, log_size);
        }
    }
    return 0;
}

}  // namespace
}  // namespace millrace::bench

int main(int argc, char** argv) {
    try {
        return millrace::bench::run({argv + 1, argv + argc});
    } catch (const millrace::Error& error) {
        fmt::print(stderr, "error: {}\n", error.what());
        return error.fault() == millrace::Fault::input ? 2 : 1;
    }
}

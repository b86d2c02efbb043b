#include "gpu_worker/backend_start.hpp"

#include <cstdlib>

#include "common/algebra/cpu_path.hpp"
#include "common/base/log.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/groth16/self_test.hpp"
#include "gpu_worker/watchdog.hpp"

namespace millrace::gpu_worker {
namespace {

using namespace protocol;

/// The CPU's back end steps down through its paths until one gives the known answers.
std::unique_ptr<Backend> tested(std::unique_ptr<Backend> backend, const Launch& launch) {
    for (;;) {
        try {
            for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
                if (launch.curve.value_or(curve) == curve) self_test(*backend, curve);
            }
            return backend;
        } catch (const Error& error) {
            if (error.fault() != Fault::device || backend->device() != cpu_device ||
                active_cpu_path == CpuPath::portable)
                throw;
            active_cpu_path = static_cast<CpuPath>(static_cast<int>(active_cpu_path) - 1);
            log_warning("{}; trying the {} path", error.what(), cpu_path_name(active_cpu_path));
        }
    }
}

/// The cluster counts on this device, so `status` must show what is wrong with it.
[[noreturn]] void report_and_exit(WorkerLink& link, const std::string& device, const std::string& message) {
    link.send(DeviceFailed{device, std::nullopt, message});
    link.receive();
    std::_Exit(exit_device_fault);
}

std::unique_ptr<Backend> start_watched(const Launch& launch, const BackendFactory& make_backend, WorkerLink& link) {
    Watchdog watchdog(std::chrono::seconds(launch.backend == "cpu" ? 0 : launch.device_timeout_s),
                      [&](const std::string& message, std::optional<JobId>) {
                          if (!launch.device.empty()) report_and_exit(link, launch.device, message);
                          log_line(LogLevel::error, "the GPU failed: " + message + ", or use --backend cpu");
                          std::_Exit(exit_error);
                      });
    const Watchdog::Watch watch(watchdog, "starting", Watchdog::load_weight(0));
    return tested(make_backend(), launch);
}

}  // namespace

std::unique_ptr<Backend> start_backend(const Launch& launch, const BackendFactory& make_backend, WorkerLink& link) {
    try {
        return start_watched(launch, make_backend, link);
    } catch (const Error& error) {
        if (launch.backend == "auto") {
            log_warning("proving on the CPU: {}", error.what());
            return tested(make_cpu_backend(), launch);
        }
        if (launch.device.empty()) throw;
        report_and_exit(link, launch.device, error.what());
    }
}

}  // namespace millrace::gpu_worker

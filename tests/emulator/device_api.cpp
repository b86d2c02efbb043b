#include <cstring>
#include "tests/emulator/machine.hpp"

using namespace millrace::emulator;

namespace {

bool exists(const Machine& machine, int device) {
    return device >= 0 && static_cast<std::size_t>(device) < machine.setup.devices.size();
}

/// See `__launch_bounds__`.
unsigned most_threads(const void* kernel) {
    constexpr std::string_view branch_target = "\xf3\x0f\x1e\xfa";
    const char* code = static_cast<const char*>(kernel);
    if (std::string_view(code, branch_target.size()) == branch_target) code += branch_target.size();
    unsigned warps = 0;
    while (warps < 32 && code[warps] == '\x90') ++warps;
    return warps == 0 ? 1024 : 32 * warps;
}

bool fits_the_device(const Machine& machine, const cudaLaunchConfig_t& config, const void* kernel) {
    const auto allowance = machine.shared_allowances.find(kernel);
    const dim3 grid = config.gridDim;
    return grid.x >= 1 && grid.x < 1U << 31 && grid.y >= 1 && grid.y < 1U << 16 && config.blockDim.x >= 1 &&
           config.blockDim.x <= most_threads(kernel) &&
           config.dynamicSmemBytes <=
               (allowance == machine.shared_allowances.end() ? usual_shared_bytes : allowance->second);
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) {
    switch (error) {
        case cudaSuccess:
            return "cudaSuccess";
        case cudaErrorMemoryAllocation:
            return "cudaErrorMemoryAllocation";
        case cudaErrorInvalidValue:
            return "cudaErrorInvalidValue";
        case cudaErrorIllegalAddress:
            return "cudaErrorIllegalAddress";
        case cudaErrorLaunchFailure:
            return "cudaErrorLaunchFailure";
        default:
            return "another cudaError_t";
    }
}

const char* cudaGetErrorString(cudaError_t error) { return error == cudaSuccess ? "no error" : "an emulated error"; }

cudaError_t cudaGetDeviceCount(int* count) {
    return call({__func__}, [&](Machine& machine) {
        if (machine.setup.devices.empty()) return cudaErrorNoDevice;
        *count = static_cast<int>(machine.setup.devices.size());
        return cudaSuccess;
    });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
    return call({__func__}, [&](Machine& machine) {
        if (!exists(machine, device)) return cudaErrorInvalidDevice;
        const DeviceModel& model = machine.setup.devices[device];
        *properties = {
            "", {}, model.memory_bytes, model.architecture / 10, model.architecture % 10, model.multiprocessors};
        std::strncpy(properties->name, model.name, sizeof(properties->name) - 1);
        properties->pciBusID = 0xc1 + device;
        for (int i = 0; i < 16; ++i) properties->uuid.bytes[i] = static_cast<char>(17 * i + device);
        return cudaSuccess;
    });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
    return call({__func__}, [&](Machine& machine) {
        if (!exists(machine, device)) return cudaErrorInvalidDevice;
        const DeviceModel& model = machine.setup.devices[device];
        *value = attribute == cudaDevAttrHostNumaId ? model.host_node : model.registers_read_only;
        return cudaSuccess;
    });
}

cudaError_t cudaSetDevice(int device) {
    return call({__func__}, [&](Machine& machine) {
        if (!exists(machine, device)) return cudaErrorInvalidDevice;
        current_device() = device;
        return cudaSuccess;
    });
}

cudaError_t millrace::emulator::load_kernel(const void* kernel, Binder binder) {
    return call({"cudaFuncGetAttributes", 0, 0, kernel}, [&](Machine& machine) {
        if (!machine.setup.devices[current_device()].has_kernel_images) return cudaErrorNoKernelImageForDevice;
        machine.loaded_kernels[kernel] = std::move(binder);
        return cudaSuccess;
    });
}

cudaError_t millrace::emulator::allow_shared_memory(const void* kernel, int bytes) {
    return call({"cudaFuncSetAttribute", 0, 0, kernel}, [&](Machine& machine) {
        if (static_cast<std::size_t>(bytes) > max_shared_bytes) return cudaErrorInvalidValue;
        machine.shared_allowances[kernel] = bytes;
        return cudaSuccess;
    });
}

cudaError_t millrace::emulator::queue_kernel(Machine& machine, const cudaLaunchConfig_t& config, const void* kernel,
                                             std::function<void()> thread) {
    if (!fits_the_device(machine, config, kernel)) return cudaErrorInvalidConfiguration;
    if (config.gridDim.z * config.blockDim.y * config.blockDim.z != 1) return cudaErrorNotSupported;
    machine.record.lazy_loads += machine.loaded_kernels.try_emplace(kernel).second;
    const auto run = [&machine, config, thread = std::move(thread)] {
        if (const auto rule = run_grid(config, thread, machine.noise)) machine.violate(*rule);
        Operation& done = machine.record.executed.back();
        done.most_exchanges = most_exchanges();
        done.global_atomics = global_atomics;
        done.streamed_bytes = streamed_bytes;
    };
    const cudaError_t status = machine.enqueue(config.stream, {.run = run});
    if (status == cudaSuccess) config.stream->queue.back().operation.kernel = kernel;
    return status;
}

cudaError_t millrace::emulator::launch_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                                              std::function<void()> thread) {
    return call({"cudaLaunchKernelEx", 0, 0, kernel},
                [&](Machine& machine) { return queue_kernel(machine, config, kernel, std::move(thread)); });
}

#include "tests/emulator/machine.hpp"

using namespace millrace::emulator;

namespace {

bool exists(const Machine& machine, int device) {
    return device >= 0 && static_cast<std::size_t>(device) < machine.setup.devices.size();
}

bool fits_the_device(const cudaLaunchConfig_t& config) {
    const dim3 grid = config.gridDim;
    return grid.x >= 1 && grid.x < 1U << 31 && grid.y >= 1 && grid.y < 1U << 16 && config.blockDim.x >= 1 &&
           config.blockDim.x <= 1024 && config.dynamicSmemBytes <= max_shared_bytes;
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) {
    switch (error) {
        case cudaSuccess:
            return "cudaSuccess";
        case cudaErrorMemoryAllocation:
            return "cudaErrorMemoryAllocation";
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
        *properties = {"Emulated GPU",       {}, model.memory_bytes, model.architecture / 10, model.architecture % 10,
                       model.multiprocessors};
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

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* /*attributes*/, const void* kernel) {
    return call({__func__, 0, 0, kernel}, [&](Machine& machine) {
        if (!machine.setup.devices[current_device()].has_kernel_images) return cudaErrorNoKernelImageForDevice;
        machine.loaded_kernels.insert(kernel);
        return cudaSuccess;
    });
}

cudaError_t millrace::emulator::launch_kernel(const cudaLaunchConfig_t& config, const void* kernel,
                                              std::function<void()> thread) {
    return call({"cudaLaunchKernelEx", 0, 0, kernel}, [&](Machine& machine) {
        if (!fits_the_device(config)) return cudaErrorInvalidConfiguration;
        if (config.gridDim.z * config.blockDim.y * config.blockDim.z != 1) return cudaErrorNotSupported;
        machine.record.lazy_loads += machine.loaded_kernels.insert(kernel).second;
        return machine.enqueue(config.stream, {.run = [&machine, config, thread = std::move(thread)] {
                                   if (const auto rule = run_grid(config, thread, machine.noise))
                                       machine.violate(*rule);
                                   machine.record.executed.back().most_exchanges = most_exchanges();
                               }});
    });
}

#include "gpu_worker/cuda/device.hpp"

#include <charconv>

#include "common/base/error.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/cuda/kernels/batch_kernels.hpp"
#include "gpu_worker/cuda/kernels/butterfly_kernels.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/kernels/list_kernels.hpp"
#include "gpu_worker/cuda/kernels/scalar_kernels.hpp"
#include "gpu_worker/cuda/runtime.hpp"

namespace millrace::cuda {
namespace {

/// As nvidia-smi prints it.
std::string uuid_text(const cudaDeviceProp& properties) {
    const cudaUUID_t& uuid = properties.uuid;
    // A slice of a GPU has a name such as "NVIDIA H100 80GB HBM3 MIG 1g.10gb".
    std::string text = std::string_view(properties.name).find(" MIG ") != std::string_view::npos ? "MIG" : "GPU";
    for (int i = 0; i < 16; ++i) {
        if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
        text += fmt::format("{:02x}", static_cast<unsigned char>(uuid.bytes[i]));
    }
    return text;
}

std::string lacks_code(const Device& device) {
    return fmt::format(
        "{0} ({1}) is sm_{2}, but this build has kernels for {3}; rebuild with -DCMAKE_CUDA_ARCHITECTURES={2}",
        device.uuid, device.model, device.architecture, MILLRACE_CUDA_ARCHITECTURES);
}

/// Every device, or else the reason that there is none.
std::vector<Device> list_devices(std::string& why_none) {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
        why_none = fmt::format("there is no NVIDIA driver for CUDA {} or later", CUDART_VERSION / 1000);
    } else if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
        why_none = "the NVIDIA driver shows no device";
    } else if (status != cudaSuccess) {
        why_none = fmt::format("CUDA cannot start: {} ({})", cudaGetErrorString(status), cudaGetErrorName(status));
    }

    std::vector<Device> devices;
    for (int ordinal = 0; status == cudaSuccess && ordinal < count; ++ordinal) {
        cudaDeviceProp properties{};
        if (const cudaError_t error = cudaGetDeviceProperties(&properties, ordinal); error != cudaSuccess) {
            why_none = fmt::format("CUDA cannot describe device {}: {}", ordinal, cudaGetErrorString(error));
            continue;
        }
        devices.push_back({ordinal, uuid_text(properties), properties.name, 10 * properties.major + properties.minor,
                           static_cast<unsigned>(properties.multiProcessorCount), properties.totalGlobalMem,
                           fmt::format("{:04x}:{:02x}:{:02x}.0", properties.pciDomainID, properties.pciBusID,
                                       properties.pciDeviceID)});
    }
    return devices;
}

std::string listing_of(const Device& device) {
    const std::string line = device.uuid + " " + device.pci_address;
    try {
        return fmt::format("{} {} {}", line, device.host_node(), device.model);
    } catch (const Error&) {  // The device's worker will report what is wrong with it.
        return line + " -1 " + device.model;
    }
}

/// Asking for a kernel's attributes loads it. Unlike CUDA_MODULE_LOADING, this costs nothing until a device is opened.
void load_kernels(const Device& device) {
    const auto load = [&](const auto& kernel) {
        cudaFuncAttributes attributes{};
        const cudaError_t status = cudaFuncGetAttributes(&attributes, kernel);
        if (status == cudaErrorNoKernelImageForDevice || status == cudaErrorInvalidDeviceFunction) {
            fail(Fault::job, "{}", lacks_code(device));
        }
        check(status, "load a kernel");
    };
    // A kernel gets more than 48 KiB of shared memory only if it asks.
    const auto allow_tile = [](const auto& kernel) {
        check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                   sizeof(Scalar) << max_ntt_tile_bits),
              "give a kernel its shared memory");
    };
    list_kernels().for_each(load);
    sort_kernels().for_each(load);
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        const ScalarKernels& scalars = scalar_kernels(curve);
        scalars.for_each(load);
        allow_tile(scalars.inverse_pass), allow_tile(scalars.turning_pass), allow_tile(scalars.forward_pass),
            allow_tile(scalars.closing_pass);
        g1_kernels(curve).for_each(load);
        g2_kernels(curve).for_each(load);
        batch_kernels(curve).for_each(load);
        load(butterfly_kernel(curve));
    }
}

}  // namespace

void Device::select() const { check(cudaSetDevice(ordinal), "select the device"); }

int Device::host_node() const {
    int node = -1;
    const cudaError_t status = cudaDeviceGetAttribute(&node, cudaDevAttrHostNumaId, ordinal);
    if (status == cudaErrorInvalidValue || status == cudaErrorNotSupported) {
        cudaGetLastError();
        return -1;
    }
    check(status, "read the device's attributes");
    return node;
}

Device open_device(const std::string& uuid) {
    std::string why_none = "no device has that UUID";
    for (const Device& device : list_devices(why_none)) {
        if (device.uuid != uuid) continue;
        device.select();
        load_kernels(device);
        return device;
    }
    fail(Fault::job, "cannot use {}: {}", uuid, why_none);
}

bool runs_on(std::string_view built, int architecture) {
    while (!built.empty()) {
        const std::string_view item = built.substr(0, built.find(','));
        built.remove_prefix(std::min(built.size(), item.size() + 1));
        int target = 0;
        // Words such as "native" say nothing here; loading the kernels will tell.
        if (std::from_chars(item.data(), item.data() + item.size(), target).ec != std::errc{}) return true;
        // Machine code runs within its major version, and PTX on anything later.
        if (target <= architecture && (target / 10 == architecture / 10 || !item.ends_with("-real"))) return true;
    }
    return false;
}

}  // namespace millrace::cuda

namespace millrace {

CudaDevices find_cuda_devices() {
    CudaDevices found;
    for (const cuda::Device& device : cuda::list_devices(found.why_none)) {
        if (cuda::runs_on(MILLRACE_CUDA_ARCHITECTURES, device.architecture)) {
            found.uuids.push_back(device.uuid);
            found.listing.push_back(cuda::listing_of(device));
        } else {
            found.why_none = cuda::lacks_code(device);
        }
    }
    if (!found.uuids.empty()) found.why_none.clear();
    return found;
}

}  // namespace millrace

#pragma once

#include <string>
#include <string_view>

namespace millrace::cuda {

/// One GPU. Ordinals move between processes, so it is found by its UUID.
struct Device {
    int ordinal = 0;
    std::string uuid;
    std::string model;
    /// 90 for sm_90.
    int architecture = 0;
    unsigned multiprocessors = 0;
    std::size_t memory_bytes = 0;
    /// As sysfs spells it.
    std::string pci_address;

    /// The NUMA node of the host memory nearest to it, or -1.
    [[nodiscard]] int host_node() const;

    /// Makes it the calling thread's device.
    void select() const;
};

/// Selects the device and loads every kernel onto it, so that no proof waits for one. Throws `Fault::job` if there is
/// no such device, or if the build has no code for it.
Device open_device(const std::string& uuid);

/// Whether kernels built for `built`, a list as in CMAKE_CUDA_ARCHITECTURES joined by commas, may run on a device.
bool runs_on(std::string_view built, int architecture);

}  // namespace millrace::cuda

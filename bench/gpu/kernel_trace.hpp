#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// CUPTI's records of when each kernel ran. The library is loaded at run time, since few hosts have it.
namespace millrace::bench {

struct KernelRun {
    std::uint64_t start_ns = 0, end_ns = 0;
    /// The mangled name.
    std::string symbol;
};

/// Starts recording, for the rest of the process's life. Returns why not, if it cannot.
std::optional<std::string> start_kernel_trace();

/// The kernels that have ended since the last call. Tracing must have started.
std::vector<KernelRun> take_kernel_runs();

}  // namespace millrace::bench

#pragma once

#include <span>

#include "bench/gpu/kernel_trace.hpp"

namespace millrace::bench {

/// A kernel's plain name from its symbol, followed by "G2" if it works in that group.
std::string kernel_name(const std::string& symbol);

/// A line for each kernel's name, the slowest first: its time, its share of all kernels' times, and its launches.
std::string kernel_table(std::span<const KernelRun> runs);

}  // namespace millrace::bench

#pragma once

#include <cstdint>
#include <string_view>

namespace millrace {

/// The instructions that the host's arithmetic uses. Each path needs those before it.
enum class CpuPath : std::uint8_t { portable, adx, avx2, ifma };

/// The best path that this processor has.
CpuPath best_cpu_path();

/// The path in use: the best one, or a lower one named by MILLRACE_CPU_PATH. Static initialisers that run before
/// this one see `portable`, which gives the same results. Assign it only while nothing computes.
extern CpuPath active_cpu_path;

std::string_view cpu_path_name(CpuPath path);

}  // namespace millrace

#include "common/algebra/cpu_path.hpp"

#include <cpuid.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace millrace {
namespace {

constexpr std::array<std::string_view, 4> path_names = {"portable", "adx", "avx2", "ifma"};

CpuPath choose_cpu_path() {
    const CpuPath best = best_cpu_path();
    const char* wanted = std::getenv("MILLRACE_CPU_PATH");
    if (wanted == nullptr || *wanted == '\0') return best;
    for (std::size_t index = 0; index <= static_cast<std::size_t>(best); ++index) {
        if (path_names[index] == wanted) return static_cast<CpuPath>(index);
    }
    std::fprintf(stderr, "warning: MILLRACE_CPU_PATH names no path that this processor has; using %s\n",
                 cpu_path_name(best).data());
    return best;
}

}  // namespace

CpuPath best_cpu_path() {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) == 0) return CpuPath::portable;
    if ((ebx & bit_BMI2) == 0 || (ebx & bit_ADX) == 0) return CpuPath::portable;
    // These also ask whether the kernel saves the wide registers.
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return CpuPath::adx;
    return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512ifma") ? CpuPath::ifma : CpuPath::avx2;
}

CpuPath active_cpu_path = choose_cpu_path();

std::string_view cpu_path_name(CpuPath path) { return path_names[static_cast<std::size_t>(path)]; }

}  // namespace millrace

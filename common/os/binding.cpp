#include "common/os/binding.hpp"

#include <linux/mempolicy.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <cerrno>
#include <charconv>
#include <filesystem>

namespace millrace {
namespace {

/// The most that Linux can be built for on x86-64.
constexpr std::size_t max_cpus = 8192, max_nodes = 1024;

using CpuMask = std::array<cpu_set_t, max_cpus / CPU_SETSIZE>;
using NodeMask = std::bitset<max_nodes>;

bool set_affinity(pid_t thread, const CpuList& cpus) {
    CpuMask mask{};
    for (const unsigned cpu : cpus) CPU_SET_S(cpu, sizeof(mask), mask.data());
    return ::sched_setaffinity(thread, sizeof(mask), mask.data()) == 0;
}

/// To the kernel, an empty preference means the local node, so a node that cannot exist must not get that far.
std::optional<NodeMask> mask_of(int node) {
    if (node >= 0 && static_cast<std::size_t>(node) < max_nodes) return NodeMask().set(node);
    errno = EINVAL;
    return std::nullopt;
}

}  // namespace

std::string format_cpu_list(const CpuList& cpus) {
    std::string text;
    for (std::size_t first = 0, last = 0; first < cpus.size(); first = ++last) {
        while (last + 1 < cpus.size() && cpus[last + 1] == cpus[last] + 1) ++last;
        text += (text.empty() ? "" : ",") + std::to_string(cpus[first]);
        if (last > first) text += "-" + std::to_string(cpus[last]);
    }
    return text;
}

std::optional<CpuList> parse_cpu_list(std::string_view text) {
    CpuList cpus;
    const auto take_number = [&](unsigned& number) {
        const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), number);
        text.remove_prefix(rest - text.data());
        return error == std::errc{} && number < max_cpus;
    };
    const auto take = [&](char mark) {
        const bool found = text.starts_with(mark);
        text.remove_prefix(found ? 1 : 0);
        return found;
    };
    while (!text.empty()) {
        unsigned first = 0;
        if (!cpus.empty() && !take(',')) return std::nullopt;
        if (!take_number(first) || (!cpus.empty() && first <= cpus.back())) return std::nullopt;
        unsigned last = first;
        if (take('-') && (!take_number(last) || last < first)) return std::nullopt;
        for (unsigned cpu = first; cpu <= last; ++cpu) cpus.push_back(cpu);
    }
    return cpus;
}

CpuList allowed_cpus() {
    CpuMask mask{};
    ::sched_getaffinity(0, sizeof(mask), mask.data());
    CpuList cpus;
    for (unsigned cpu = 0; cpu < max_cpus; ++cpu) {
        if (CPU_ISSET_S(cpu, sizeof(mask), mask.data())) cpus.push_back(cpu);
    }
    return cpus;
}

bool run_on(const CpuList& cpus) { return set_affinity(0, cpus); }

void run_all_threads_on(const CpuList& cpus) {
    std::error_code error;
    for (std::filesystem::directory_iterator thread("/proc/self/task", error), end; !error && thread != end;
         thread.increment(error))
        set_affinity(std::stoi(thread->path().filename()), cpus);
}

bool prefer_node(int node) {
    const auto mask = mask_of(node);
    return mask && ::syscall(SYS_set_mempolicy, MPOL_PREFERRED, &*mask, max_nodes + 1) == 0;
}

bool prefer_node(std::span<std::byte> mapping, int node) {
    const auto mask = mask_of(node);
    return mask && ::syscall(SYS_mbind, mapping.data(), mapping.size(), MPOL_PREFERRED, &*mask, max_nodes + 1, 0) == 0;
}

}  // namespace millrace

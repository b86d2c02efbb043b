#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

/// Where a thread runs and takes its memory. Containers often forbid these calls, which costs only speed.
namespace millrace {

/// The kernel's numbers of some CPUs, in ascending order.
using CpuList = std::vector<unsigned>;

/// In the kernel's notation, such as "0-3,8".
std::string format_cpu_list(const CpuList& cpus);
std::optional<CpuList> parse_cpu_list(std::string_view text);

/// The CPUs that the calling thread may run on.
CpuList allowed_cpus();

/// These two apply to the calling thread and to threads that it starts later. False, with errno set, if refused.
bool run_on(const CpuList& cpus);
/// The same for every thread of the process.
void run_all_threads_on(const CpuList& cpus);
/// A preference, since a strict policy ends in the out-of-memory killer when the node is full.
bool prefer_node(int node);

/// Prefers `node` for a mapping's unallocated pages. For shared memory, the policy stays with the file.
bool prefer_node(std::span<std::byte> mapping, int node);

}  // namespace millrace

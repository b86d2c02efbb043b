#pragma once

#include "common/placement/topology.hpp"

namespace millrace::doctor {

/// How fast one node's cores read one node's memory.
struct Bandwidth {
    int cpu_node = -1;
    int memory_node = -1;
    /// One for each core.
    unsigned threads = 0;
    double one_thread_gb_per_s = 0;
    double all_threads_gb_per_s = 0;
};

/// Each node's memory, from the nearest node with cores and from the farthest. It takes a few seconds at most, and
/// at most `room_bytes` of memory at a time.
std::vector<Bandwidth> measure_bandwidths(const placement::Topology& topology, std::uint64_t room_bytes);

/// Whether the kernel refuses a thread the CPUs or the memory of a node that it ought to have.
bool binding_is_refused(const placement::Topology& topology);

}  // namespace millrace::doctor

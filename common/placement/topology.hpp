#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "common/os/binding.hpp"

namespace millrace::placement {

/// A core's hardware threads.
using Core = CpuList;

/// A NUMA node, as far as this process may use it.
struct Node {
    /// The kernel's number; -1 stands for a whole host.
    int id = -1;
    std::vector<Core> cores;
    /// 0 if the node has no memory that this process may use.
    std::uint64_t memory_bytes = 0;
    /// The distance to each node of the topology, in order; empty if unknown.
    std::vector<std::uint64_t> distances;
};

struct Topology {
    std::vector<Node> nodes;
    /// How many CPUs' worth of time a cgroup allows.
    std::optional<double> cpu_quota;

    /// Both must be in `nodes`. Without the firmware's figures, it is the usual 10 within a node and 20 between two.
    [[nodiscard]] std::uint64_t distance(const Node& from, const Node& to) const;
    [[nodiscard]] const Node* find(int id) const;
};

CpuList cpus_of(const std::vector<Core>& cores);

/// This host, within the process's cpuset, affinity and memory binding. Every node is listed, even one that is of no
/// use. A host that hwloc cannot read is one node, numbered -1. The process must have one thread.
Topology read_topology();

}  // namespace millrace::placement

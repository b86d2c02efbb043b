#pragma once

#include "common/placement/topology.hpp"

namespace millrace::placement {

struct Demand {
    /// Each GPU's node, or -1 where it is unknown. Empty for the CPU back end.
    std::vector<int> device_nodes;
    unsigned workers_per_device = 1;
    /// Exactly this many synthesis processes in all.
    std::optional<unsigned> synth_workers;
    /// How many syntheses each node must be able to run at once.
    std::optional<unsigned> synthesis_slots;
    /// If false, the plan only counts processes, and binds none.
    bool bind = true;
};

struct Place {
    /// The NUMA node whose memory and segment pool the process uses; -1 for the whole host.
    int node = -1;
    /// Empty for anywhere.
    CpuList cpus;
};

/// A node's synthesis processes. They share their CPUs, so that a few busy ones can use the cores of the idle.
struct SynthesisGroup {
    Place place;
    /// Includes the spare process.
    unsigned processes = 0;
    unsigned threads = 0;
};

struct Plan {
    Place coordinator;
    /// For each device, its workers. For the CPU back end, each node's cores are a device.
    std::vector<std::vector<Place>> devices;
    std::vector<SynthesisGroup> synthesis;
    /// Whether each group has one process more than its node needs, for critical work.
    bool spare = false;
};

/// A pure function. The topology must have a core.
Plan make_plan(const Topology& topology, const Demand& demand);

}  // namespace millrace::placement

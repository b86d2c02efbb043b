#include "common/placement/plan.hpp"

#include <algorithm>
#include <cmath>

#include "common/base/check.hpp"

namespace millrace::placement {
namespace {

/// A worker launches kernels on one core, and assembles, verifies and stages keys on any others. It gets more than
/// one only while the workers take at most a sixth of their node.
constexpr std::size_t max_cores_per_worker = 4, node_cores_per_worker_core = 6;

/// Far more processes than any host's memory bandwidth can feed.
constexpr double max_automatic_processes = 256;

/// Enough to speed up a lone synthesis, without a thread for every CPU in the process of every core.
constexpr std::size_t usual_synthesis_threads = 16;

/// A node that processes can live on.
struct Home {
    /// Null for the whole host.
    const Node* node = nullptr;
    /// The cores left for synthesis, with the node's own last.
    std::vector<Core> cores;
    unsigned devices = 0;
    unsigned processes = 0;

    [[nodiscard]] int id() const { return node != nullptr ? node->id : -1; }
};

using Homes = std::vector<Home>;

/// The first with the lowest cost.
template <class Cost>
Home& cheapest(Homes& homes, Cost cost) {
    return *std::min_element(homes.begin(), homes.end(),
                             [&](const Home& a, const Home& b) { return cost(a) < cost(b); });
}

Homes whole_host(const Topology& topology) {
    Home host;
    for (const Node& node : topology.nodes) host.cores.insert(host.cores.end(), node.cores.begin(), node.cores.end());
    return {host};
}

/// The nodes with both cores and memory. The cores of a node without memory join the nearest.
Homes find_homes(const Topology& topology) {
    Homes homes;
    // A cpuset may allow the CPUs of one node and the memory of another.
    for (const bool needs_cores : {true, false}) {
        for (const Node& node : topology.nodes) {
            if (node.memory_bytes > 0 && !(needs_cores && node.cores.empty())) homes.push_back({&node, node.cores});
        }
        if (!homes.empty()) break;
    }
    if (homes.empty()) return whole_host(topology);

    for (const Node& node : topology.nodes) {
        if (node.memory_bytes > 0) continue;
        Home& nearest = cheapest(
            homes, [&](const Home& home) { return std::pair(topology.distance(node, *home.node), home.cores.size()); });
        nearest.cores.insert(nearest.cores.begin(), node.cores.begin(), node.cores.end());
    }
    std::erase_if(homes, [](const Home& home) { return home.cores.empty(); });
    return homes;
}

/// The nearest home to each device. Between equals, and for a device whose node is unknown, the least crowded.
std::vector<const Home*> house_devices(const Topology& topology, const std::vector<int>& device_nodes, Homes& homes) {
    std::vector<const Home*> chosen(device_nodes.size());
    // Those with a choice go last, so that they see where the others are.
    for (const bool at_home : {true, false}) {
        for (std::size_t device = 0; device < chosen.size(); ++device) {
            const Node* own = topology.find(device_nodes[device]);
            const auto is_own = [&](const Home& home) { return own != nullptr && home.node == own; };
            if (std::any_of(homes.begin(), homes.end(), is_own) != at_home) continue;
            Home& nearest = cheapest(homes, [&](const Home& home) {
                const bool measurable = own != nullptr && home.node != nullptr && !is_own(home);
                return std::pair(measurable ? topology.distance(*own, *home.node) : 0,
                                 (home.devices + 1.0) / static_cast<double>(home.cores.size()));
            });
            ++nearest.devices;
            chosen[device] = &nearest;
        }
    }
    return chosen;
}

/// Takes the workers' cores from the end, away from CPU 0 and its interrupts. Synthesis keeps at least half; workers
/// that outnumber the rest share it, and a single core serves everyone.
std::vector<CpuList> reserve_cores(Home& home, std::size_t workers) {
    const std::size_t each =
        std::clamp<std::size_t>(home.cores.size() / (node_cores_per_worker_core * workers), 1, max_cores_per_worker);
    const std::size_t reserved = std::min(each * workers, home.cores.size() / 2);
    const auto first = home.cores.end() - static_cast<std::ptrdiff_t>(reserved);
    std::vector<CpuList> shares(workers, cpus_of({reserved == 0 ? home.cores.begin() : first, home.cores.end()}));
    for (std::size_t worker = 0; reserved >= workers && worker < workers; ++worker) {
        const auto own = first + static_cast<std::ptrdiff_t>(worker * each);
        shares[worker] = cpus_of({own, own + static_cast<std::ptrdiff_t>(each)});
    }
    home.cores.erase(first, home.cores.end());
    return shares;
}

std::vector<std::vector<Place>> place_gpu_workers(const Topology& topology, const Demand& demand, Homes& homes) {
    const std::vector<const Home*> chosen = house_devices(topology, demand.device_nodes, homes);
    std::vector<std::vector<Place>> devices(chosen.size());
    for (Home& home : homes) {
        if (home.devices == 0) continue;
        const std::vector<CpuList> shares = reserve_cores(home, std::size_t{home.devices} * demand.workers_per_device);
        auto share = shares.begin();
        for (std::size_t device = 0; device < chosen.size(); ++device) {
            while (chosen[device] == &home && devices[device].size() < demand.workers_per_device) {
                devices[device].push_back({home.id(), *share++});
            }
        }
    }
    return devices;
}

/// The cores beside the devices fill first, in proportion to the devices; then the other nodes' cores; and what is
/// left doubles up beside the devices.
void spread_processes(Homes& homes, unsigned count) {
    for (unsigned placed = 0; placed < count; ++placed) {
        ++cheapest(homes, [](const Home& home) {
              const int rank = (home.processes >= home.cores.size() ? 2 : 0) + (home.devices == 0 ? 1 : 0);
              return std::pair(rank, home.processes / std::max<double>(home.devices, 1));
          }).processes;
    }
}

void one_process_per_core(Homes& homes, std::optional<double> cpu_quota) {
    double cores = 0;
    for (const Home& home : homes) cores += static_cast<double>(home.cores.size());
    const double wanted = std::min({cores, max_automatic_processes, std::ceil(cpu_quota.value_or(cores))});
    for (Home& home : homes) {
        home.processes = std::max(1U, static_cast<unsigned>(static_cast<double>(home.cores.size()) * wanted / cores));
    }
}

void count_processes(const Topology& topology, const Demand& demand, Homes& homes) {
    if (demand.synth_workers) {
        spread_processes(homes, *demand.synth_workers);
    } else if (demand.synthesis_slots) {
        for (Home& home : homes) home.processes = *demand.synthesis_slots;
    } else if (demand.device_nodes.empty()) {
        // On a CPU, proving takes many times as long as synthesis, and on the same cores.
        for (Home& home : homes) {
            const double cores = std::min<double>(home.cores.size(), topology.cpu_quota.value_or(HUGE_VAL));
            home.processes = std::max(demand.workers_per_device, std::clamp(static_cast<unsigned>(cores / 8), 2U, 8U));
        }
    } else {
        one_process_per_core(homes, topology.cpu_quota);
    }
}

}  // namespace

Plan make_plan(const Topology& topology, const Demand& demand) {
    const bool on_cpu = demand.device_nodes.empty();
    Homes homes = find_homes(topology);
    // Under a quota, one worker's threads may take all the time that there is.
    const bool is_rationed =
        topology.cpu_quota &&
        *topology.cpu_quota < static_cast<double>(cpus_of(whole_host(topology).front().cores).size());
    if (!demand.bind || (on_cpu && homes.size() > 1 && is_rationed)) homes = whole_host(topology);
    MILLRACE_CHECK(!homes.empty() && !homes.front().cores.empty() && demand.workers_per_device > 0);

    Plan plan{.spare = !demand.synth_workers};
    if (on_cpu) {
        for (Home& home : homes) {
            home.devices = 1;
            plan.devices.emplace_back(demand.workers_per_device, Place{home.id(), cpus_of(home.cores)});
        }
    } else {
        plan.devices = place_gpu_workers(topology, demand, homes);
    }

    count_processes(topology, demand, homes);
    std::vector<Core> unreserved;
    for (const Home& home : homes) {
        unreserved.insert(unreserved.end(), home.cores.begin(), home.cores.end());
        if (home.processes == 0) continue;
        const CpuList cpus = cpus_of(home.cores);
        std::size_t share = std::max(usual_synthesis_threads, cpus.size() / home.processes);
        if (topology.cpu_quota) share = std::min(share, static_cast<std::size_t>(std::ceil(*topology.cpu_quota)));
        plan.synthesis.push_back({{home.id(), demand.bind ? cpus : CpuList{}},
                                  home.processes + (plan.spare ? 1 : 0),
                                  static_cast<unsigned>(std::min(share, cpus.size()))});
    }

    if (demand.bind) {
        plan.coordinator.cpus = cpus_of(unreserved);
    } else {
        for (std::vector<Place>& workers : plan.devices) workers.assign(workers.size(), Place{});
    }
    return plan;
}

}  // namespace millrace::placement

#include "common/placement/topology.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <memory>
#include <new>

#include "common/os/host_memory.hpp"
#include "common/os/kernel_files.hpp"

namespace millrace::placement {
namespace {

using Hwloc = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap copy_of(hwloc_const_bitmap_t bits) {
    Bitmap copy(hwloc_bitmap_dup(bits), hwloc_bitmap_free);
    if (!copy) throw std::bad_alloc();
    return copy;
}

Hwloc load_hwloc() {
    // The plugins find displays and OpenCL devices, and would load those drivers to do it.
    constexpr const char* plugins = "HWLOC_PLUGINS_PATH";
    const bool hidden = std::getenv(plugins) == nullptr && ::setenv(plugins, "", 0) == 0;
    hwloc_topology_t created = nullptr;
    const bool started = hwloc_topology_init(&created) == 0;
    if (hidden) ::unsetenv(plugins);

    Hwloc hwloc(started ? created : nullptr, hwloc_topology_destroy);
    // A device may sit on a node that we may not use, and the way from there to the others still matters.
    constexpr auto flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
    if (started && (hwloc_topology_set_flags(created, flags) != 0 || hwloc_topology_load(created) != 0)) hwloc.reset();
    return hwloc;
}

Bitmap usable_cpus(hwloc_topology_t hwloc) {
    Bitmap usable = copy_of(hwloc_topology_get_allowed_cpuset(hwloc));
    const Bitmap bound = copy_of(usable.get());
    if (hwloc_get_cpubind(hwloc, bound.get(), HWLOC_CPUBIND_THREAD) == 0) {
        hwloc_bitmap_and(usable.get(), usable.get(), bound.get());
    }
    return usable;
}

Bitmap usable_memory(hwloc_topology_t hwloc) {
    Bitmap usable = copy_of(hwloc_topology_get_allowed_nodeset(hwloc));
    const Bitmap bound = copy_of(usable.get());
    hwloc_membind_policy_t policy{};
    if (hwloc_get_membind(hwloc, bound.get(), &policy, HWLOC_MEMBIND_THREAD | HWLOC_MEMBIND_BYNODESET) == 0 &&
        policy == HWLOC_MEMBIND_BIND) {
        hwloc_bitmap_and(usable.get(), usable.get(), bound.get());
    }
    return usable;
}

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t hwloc, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t next = nullptr; (next = hwloc_get_next_obj_by_type(hwloc, type, next)) != nullptr;) {
        objects.push_back(next);
    }
    std::sort(objects.begin(), objects.end(), [](auto a, auto b) { return a->os_index < b->os_index; });
    return objects;
}

/// hwloc gives a node without CPUs, such as CXL memory, those of its neighbours. The CPU's own node is the narrowest
/// that has it, and the kernel numbers nodes with CPUs first.
std::optional<std::size_t> node_of_cpu(const std::vector<hwloc_obj_t>& nodes, unsigned cpu) {
    std::optional<std::size_t> best;
    for (std::size_t index = 0; index < nodes.size(); ++index) {
        if (hwloc_bitmap_isset(nodes[index]->cpuset, cpu) == 0) continue;
        if (!best || hwloc_bitmap_weight(nodes[index]->cpuset) < hwloc_bitmap_weight(nodes[*best]->cpuset))
            best = index;
    }
    return best;
}

void add_cores(hwloc_topology_t hwloc, const std::vector<hwloc_obj_t>& objects, std::vector<Node>& nodes) {
    const Bitmap usable = usable_cpus(hwloc);
    std::map<std::pair<std::size_t, hwloc_obj_t>, std::size_t> positions;
    for (hwloc_obj_t cpu : objects_of(hwloc, HWLOC_OBJ_PU)) {
        const auto node = node_of_cpu(objects, cpu->os_index);
        if (!node || hwloc_bitmap_isset(usable.get(), cpu->os_index) == 0) continue;
        hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(hwloc, HWLOC_OBJ_CORE, cpu);
        std::vector<Core>& cores = nodes[*node].cores;
        const auto [position, is_new] = positions.try_emplace({*node, core != nullptr ? core : cpu}, cores.size());
        if (is_new) cores.emplace_back();
        cores[position->second].push_back(cpu->os_index);
    }
}

void add_distances(hwloc_topology_t hwloc, const std::vector<hwloc_obj_t>& objects, std::vector<Node>& nodes) {
    unsigned count = 1;
    hwloc_distances_s* matrix = nullptr;
    const int status =
        hwloc_distances_get_by_type(hwloc, HWLOC_OBJ_NUMANODE, &count, &matrix, HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    if (status != 0 || count == 0) return;
    for (std::size_t from = 0; matrix->nbobjs == objects.size() && from < objects.size(); ++from) {
        for (hwloc_obj_t to : objects) {
            hwloc_uint64_t there = 0, back = 0;
            hwloc_distances_obj_pair_values(matrix, objects[from], to, &there, &back);
            nodes[from].distances.push_back(there);
        }
    }
    hwloc_distances_release(hwloc, matrix);
}

std::vector<Node> read_nodes() {
    const Hwloc hwloc = load_hwloc();
    if (!hwloc) return {};
    const std::vector<hwloc_obj_t> objects = objects_of(hwloc.get(), HWLOC_OBJ_NUMANODE);
    const Bitmap usable = usable_memory(hwloc.get());
    std::vector<Node> nodes;
    for (hwloc_obj_t object : objects) {
        Node& node = nodes.emplace_back();
        node.id = static_cast<int>(object->os_index);
        if (hwloc_bitmap_isset(usable.get(), object->os_index) != 0)
            node.memory_bytes = object->attr->numanode.local_memory;
    }
    add_cores(hwloc.get(), objects, nodes);
    add_distances(hwloc.get(), objects, nodes);
    return nodes;
}

}  // namespace

std::uint64_t Topology::distance(const Node& from, const Node& to) const {
    const std::size_t index = &to - nodes.data();
    return index < from.distances.size() ? from.distances[index] : &from == &to ? 10 : 20;
}

const Node* Topology::find(int id) const {
    const auto found = std::find_if(nodes.begin(), nodes.end(), [&](const Node& node) { return node.id == id; });
    return found == nodes.end() ? nullptr : &*found;
}

CpuList cpus_of(const std::vector<Core>& cores) {
    CpuList cpus;
    for (const Core& core : cores) cpus.insert(cpus.end(), core.begin(), core.end());
    std::sort(cpus.begin(), cpus.end());
    return cpus;
}

Topology read_topology() {
    Topology topology{read_nodes(), cpu_quota()};
    if (std::all_of(topology.nodes.begin(), topology.nodes.end(),
                    [](const Node& node) { return node.cores.empty(); })) {
        Node host{.memory_bytes = available_memory_bytes()};
        for (const unsigned cpu : allowed_cpus()) host.cores.push_back({cpu});
        topology.nodes = {host};
    }
    return topology;
}

}  // namespace millrace::placement

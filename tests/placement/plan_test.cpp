#include "common/placement/plan.hpp"

#include <gmock/gmock.h>

#include <future>
#include <random>
#include <set>

#include "common/base/units.hpp"

namespace millrace::placement {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

/// Nodes in a row, each a step farther. A core's second thread is numbered 1000 above its first.
Topology host_of(const std::vector<unsigned>& cores_of_nodes, bool two_threads = false) {
    Topology topology;
    unsigned cpu = 0;
    for (const unsigned cores : cores_of_nodes) {
        Node node{.id = static_cast<int>(topology.nodes.size()), .memory_bytes = 64 * gibibyte};
        for (; node.cores.size() < cores; ++cpu) node.cores.push_back(two_threads ? Core{cpu, cpu + 1000} : Core{cpu});
        for (int to = 0; to < std::ssize(cores_of_nodes); ++to)
            node.distances.push_back(10 + 5 * std::abs(to - node.id));
        topology.nodes.push_back(node);
    }
    return topology;
}

std::string text_of(const Place& place) { return std::to_string(place.node) + ":" + format_cpu_list(place.cpus); }

/// "NODE:CPUS" for each.
std::vector<std::string> workers(const Plan& plan) {
    std::vector<std::string> texts;
    for (const auto& device : plan.devices)
        std::transform(device.begin(), device.end(), std::back_inserter(texts), text_of);
    return texts;
}

/// "PROCESSES on NODE:CPUS" for each.
std::vector<std::string> groups(const Plan& plan) {
    std::vector<std::string> texts(plan.synthesis.size());
    std::transform(plan.synthesis.begin(), plan.synthesis.end(), texts.begin(), [](const SynthesisGroup& group) {
        return std::to_string(group.processes) + " on " + text_of(group.place);
    });
    return texts;
}

TEST(Plan, KeepsWholeCoresForAWorkerAndStartsAProcessForEachOtherCoreAndASpare) {
    const Plan plan = make_plan(host_of({16}, true), {.device_nodes = {0}});
    EXPECT_THAT(workers(plan), ElementsAre("0:14-15,1014-1015"));
    EXPECT_THAT(groups(plan), ElementsAre("15 on 0:0-13,1000-1013"));
    EXPECT_EQ(text_of(plan.coordinator), "-1:0-13,1000-1013");
    EXPECT_TRUE(plan.spare);
    EXPECT_EQ(plan.synthesis[0].threads, 16U);
}

TEST(Plan, PutsEachOfEightDevicesOnItsOwnNode) {
    const Plan plan = make_plan(host_of({48, 48}), {.device_nodes = {1, 0, 1, 0, 1, 0, 1, 0}});
    EXPECT_THAT(workers(plan),
                ElementsAre("1:88-89", "0:40-41", "1:90-91", "0:42-43", "1:92-93", "0:44-45", "1:94-95", "0:46-47"));
    EXPECT_THAT(groups(plan), ElementsAre("41 on 0:0-39", "41 on 1:48-87"));
}

TEST(Plan, GivesANodeWithoutAGpuSynthesisOnAllItsCores) {
    EXPECT_THAT(groups(make_plan(host_of({4, 4}), {.device_nodes = {1}})), ElementsAre("5 on 0:0-3", "4 on 1:4-6"));
}

TEST(Plan, LendsTheCoresAndTheDeviceOfANodeWithoutMemoryToTheNearest) {
    Topology topology = host_of({2, 2, 2});
    topology.nodes[2].memory_bytes = 0;
    const Plan plan = make_plan(topology, {.device_nodes = {2}});
    EXPECT_THAT(workers(plan), ElementsAre("1:3"));
    EXPECT_THAT(groups(plan), ElementsAre("3 on 0:0-1", "4 on 1:2,4-5"));
}

TEST(Plan, FeedsADeviceOutsideTheCpusetFromTheNearestNodeInside) {
    EXPECT_THAT(workers(make_plan(host_of({8, 0, 2, 0}), {.device_nodes = {3}})), ElementsAre("2:9"));
}

TEST(Plan, WorksWithTheCpusOfOneNodeAndTheMemoryOfAnother) {
    Topology topology = host_of({2, 0});
    topology.nodes[0].memory_bytes = 0;
    EXPECT_THAT(groups(make_plan(topology, {.device_nodes = {0}})), ElementsAre("2 on 1:0"));
}

TEST(Plan, PutsDevicesOfUnknownNodeWhereThereIsRoom) {
    EXPECT_THAT(workers(make_plan(host_of({4, 4}), {.device_nodes = {-1, 0}})), ElementsAre("1:7", "0:3"));
}

TEST(Plan, SharesCoresOnlyWhenTheyRunShort) {
    const Plan crowded = make_plan(host_of({4}), {.device_nodes = {0}, .workers_per_device = 3});
    EXPECT_THAT(workers(crowded), ElementsAre("0:2-3", "0:2-3", "0:2-3"));
    EXPECT_THAT(groups(crowded), ElementsAre("3 on 0:0-1"));
    const Plan single = make_plan(host_of({1}), {.device_nodes = {0}});
    EXPECT_THAT(workers(single), ElementsAre("0:0"));
    EXPECT_THAT(groups(single), ElementsAre("2 on 0:0"));
}

TEST(Plan, GivesTheCpuBackEndAWorkerOnEachNode) {
    EXPECT_THAT(workers(make_plan(host_of({0, 4}), {})), ElementsAre("1:0-3"));
    Topology topology = host_of({48, 48});
    const Plan plan = make_plan(topology, {});
    EXPECT_THAT(workers(plan), ElementsAre("0:0-47", "1:48-95"));
    EXPECT_THAT(groups(plan), ElementsAre("7 on 0:0-47", "7 on 1:48-95"));
    topology.cpu_quota = 8;
    EXPECT_THAT(workers(make_plan(topology, {})), ElementsAre("-1:0-95"));
}

TEST(Plan, FillsTheDevicesNodesFirstWithAManualNumberOfProcesses) {
    const auto spread = [](unsigned count) {
        return groups(make_plan(host_of({4, 4, 4}), {.device_nodes = {1, 2}, .synth_workers = count}));
    };
    EXPECT_THAT(spread(2), ElementsAre("1 on 1:4-6", "1 on 2:8-10"));
    EXPECT_THAT(spread(8), ElementsAre("2 on 0:0-3", "3 on 1:4-6", "3 on 2:8-10"));
    EXPECT_THAT(spread(14), ElementsAre("4 on 0:0-3", "5 on 1:4-6", "5 on 2:8-10"));
}

TEST(Plan, StartsAProcessForEachFixedSlot) {
    EXPECT_THAT(groups(make_plan(host_of({2, 2}), {.device_nodes = {0}, .synthesis_slots = 30})),
                ElementsAre("31 on 0:0", "31 on 1:2-3"));
}

TEST(Plan, BoundsItsProcessesByACpuQuotaAndOnAHugeHost) {
    Topology topology = host_of({516});
    EXPECT_EQ(make_plan(topology, {.device_nodes = {0}}).synthesis.at(0).processes, 257U);
    topology.cpu_quota = 3.5;
    EXPECT_EQ(make_plan(topology, {.device_nodes = {0}}).synthesis.at(0).processes, 5U);
    const Plan on_cpu = make_plan(topology, {});
    EXPECT_EQ(on_cpu.synthesis.at(0).processes, 3U);
    EXPECT_EQ(on_cpu.synthesis.at(0).threads, 4U);
}

TEST(Plan, OnlyCountsProcessesWhenPlacementIsOff) {
    const Plan plan = make_plan(host_of({4, 4}), {.device_nodes = {0, 1}, .bind = false});
    EXPECT_THAT(workers(plan), ElementsAre("-1:", "-1:"));
    EXPECT_THAT(groups(plan), ElementsAre("7 on -1:"));
    EXPECT_THAT(plan.coordinator.cpus, IsEmpty());
}

void check_plan(const Topology& topology, const Demand& demand) {
    const Plan plan = make_plan(topology, demand);
    std::set<unsigned> allowed, used;
    bool has_memory = false;
    for (const Node& node : topology.nodes) {
        for (const unsigned cpu : cpus_of(node.cores)) allowed.insert(cpu);
        has_memory |= node.memory_bytes > 0;
    }
    const auto check_place = [&](const Place& place) {
        ASSERT_FALSE(place.cpus.empty());
        used.insert(place.cpus.begin(), place.cpus.end());
        for (const unsigned cpu : place.cpus)
            EXPECT_EQ(std::count(place.cpus.begin(), place.cpus.end(), cpu % 1000 + (cpu < 1000 ? 1000 : 0)), 1);
        if (has_memory && !demand.device_nodes.empty()) {
            EXPECT_GT(topology.nodes.at(place.node).memory_bytes, 0U);
        }
    };

    unsigned processes = 0;
    std::multiset<unsigned> synthesis_cpus;
    for (const SynthesisGroup& group : plan.synthesis) {
        check_place(group.place);
        processes += group.processes;
        synthesis_cpus.insert(group.place.cpus.begin(), group.place.cpus.end());
        EXPECT_GE(group.processes, plan.spare ? 2U : 1U);
    }
    EXPECT_EQ(processes, demand.synth_workers.value_or(processes));
    EXPECT_EQ(plan.spare, !demand.synth_workers);

    ASSERT_FALSE(plan.devices.empty());
    if (!demand.device_nodes.empty()) {
        ASSERT_EQ(plan.devices.size(), demand.device_nodes.size());
    }
    for (std::size_t device = 0; device < plan.devices.size(); ++device) {
        ASSERT_EQ(plan.devices[device].size(), demand.workers_per_device);
        for (const Place& place : plan.devices[device]) {
            check_place(place);
            const Node* own = demand.device_nodes.empty() ? nullptr : topology.find(demand.device_nodes[device]);
            if (own == nullptr || own->memory_bytes == 0 || own->cores.size() < 2) continue;
            EXPECT_EQ(place.node, own->id);
            for (const unsigned cpu : place.cpus) EXPECT_EQ(synthesis_cpus.count(cpu), 0U);
        }
    }
    EXPECT_TRUE(std::includes(allowed.begin(), allowed.end(), used.begin(), used.end()));
    EXPECT_TRUE(used == allowed || demand.synth_workers);
}

TEST(Plan, UsesEveryAllowedCoreWholeAndKeepsWorkersApartOnAnyHost) {
    for (unsigned seed = 0; seed < 2000 && !HasFailure(); ++seed) {
        SCOPED_TRACE(seed);
        std::mt19937 random(seed);
        const auto below = [&](std::size_t bound) { return static_cast<unsigned>(random() % bound); };
        std::vector<unsigned> cores(1 + below(5));
        for (unsigned& count : cores) count = below(3) == 0 ? below(2) : below(30);
        ++cores[below(cores.size())];
        Topology topology = host_of(cores, true);
        for (Node& node : topology.nodes) {
            if (below(4) == 0) node.memory_bytes = 0;
            if (seed % 3 == 0) node.distances.clear();
        }
        Demand demand{.device_nodes = std::vector<int>(below(9)), .workers_per_device = 1 + below(3)};
        for (int& node : demand.device_nodes) node = static_cast<int>(below(cores.size() + 2)) - 1;
        if (below(3) == 0) demand.synth_workers = 1 + below(100);
        if (below(3) == 0) demand.synthesis_slots = 1 + below(20);
        check_plan(topology, demand);
    }
}

TEST(Topology, GroupsThreadsIntoCoresAndGivesANodeWithoutCpusNone) {
    ::setenv("HWLOC_SYNTHETIC", "pack:2 [numa(memory=2GiB)] [numa(memory=1GiB)] core:2 pu:2(indexes=0,4,1,5,2,6,3,7)",
             1);
    const Topology topology = read_topology();
    ::unsetenv("HWLOC_SYNTHETIC");
    ASSERT_EQ(topology.nodes.size(), 4U);
    EXPECT_THAT(topology.nodes[0].cores, ElementsAre(Core{0, 4}, Core{1, 5}));
    EXPECT_THAT(topology.nodes[1].cores, IsEmpty());
    EXPECT_THAT(topology.nodes[2].cores, ElementsAre(Core{2, 6}, Core{3, 7}));
    EXPECT_EQ(topology.nodes[2].memory_bytes, 2 * gibibyte);
}

TEST(Topology, HasJustTheCpusThatTheCallerMayRunOn) {
    const auto listed = [] {
        std::vector<Core> cores;
        for (const Node& node : read_topology().nodes) cores.insert(cores.end(), node.cores.begin(), node.cores.end());
        return cpus_of(cores);
    };
    EXPECT_EQ(listed(), allowed_cpus());
    const CpuList last{allowed_cpus().back()};
    EXPECT_EQ(std::async(std::launch::async, [&] { return run_on(last) ? listed() : CpuList{}; }).get(), last);
}

}  // namespace
}  // namespace millrace::placement

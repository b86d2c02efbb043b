#include <gmock/gmock.h>

#include "cli/doctor/findings.hpp"
#include "common/os/host_memory.hpp"
#include "common/os/huge_pages.hpp"
#include "common/os/kernel_files.hpp"
#include "tests/support/cases.hpp"

namespace millrace::doctor {
namespace {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

/// Two nodes and a GPU, with nothing wrong until a test changes it.
class FakeHost : public ::testing::Test {
protected:
    FakeHost() {
        host_ = {.topology = {{{0, {{0}, {1}}, gibibyte}, {1, {{2}, {3}}, gibibyte}}},
                 .gpus = {{"GPU-1", "0000:c1:00.0", 1}},
                 .available_bytes = 2 * gibibyte,
                 .budget_bytes = gibibyte,
                 .segment_bytes = 16 * mebibyte};
        put("proc/meminfo", "MemAvailable: 1000 kB\nSwapTotal: 0 kB");
        put("proc/self/cgroup", "0::/a/b");
        put("proc/self/limits", "Max open files  1088  1088  files\nMax locked memory  unlimited  unlimited  bytes");
        put("proc/sys/kernel/numa_balancing", "0");
        put(shared_mode_, "always within_size [advise] never deny force");
        put("sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "performance");
        for (const char* file : {"card/max_link_speed", "card/current_link_speed", "max_link_speed"})
            put(port_ + file, "32.0 GT/s PCIe");
        for (const char* file : {"card/max_link_width", "card/current_link_width"}) put(port_ + file, "16");
        fs::create_directories(root_ / "sys/bus/pci/devices");
        fs::create_symlink(root_ / (port_ + "card"), root_ / "sys/bus/pci/devices/0000:c1:00.0");
    }

    void put(const std::string& file, const std::string& text) {
        fs::create_directories((root_ / file).parent_path());
        testing::write_file(root_ / file, text + "\n");
    }

    /// A line for each: "CHECK: PROBLEM $ COMMAND".
    std::string findings() {
        placement::Demand demand;
        for (const auto& gpu : host_.gpus) demand.device_nodes.push_back(gpu.node);
        host_.plan = placement::make_plan(host_.topology, demand);
        std::string text;
        for (const Finding& one : examine(host_, root_.path()))
            text += one.check + ": " + one.problem + " $ " + one.command + "\n";
        return text;
    }

    testing::ScratchFolder root_;
    Host host_;
    const std::string port_ = "sys/devices/pci0/port/";
    const std::string shared_mode_ = "sys/kernel/mm/transparent_hugepage/shmem_enabled";
    const std::string pool_ = "sys/devices/system/node/node1/hugepages/hugepages-2048kB/free_hugepages";
};

TEST_F(FakeHost, HasNothingToFixWhenWellSetUpOrWhenItsFilesAreHidden) {
    EXPECT_EQ(findings(), "");
    EXPECT_TRUE(examine(host_, root_ / "nothing").empty());
}

TEST_F(FakeHost, NamesEachBadSettingWithItsCommand) {
    const std::array<std::string, 4> settings[] = {
        {"proc/meminfo", "SwapTotal: 2097152 kB", "swap: The host has 2.00 GiB", "swapoff -a"},
        {shared_mode_, "always advise [never]", "huge_pages:", "echo advise | sudo tee /" + shared_mode_},
        {"proc/self/limits", "Max open files  1087  1087  files", "open_files:", "--nofile=1088:1088"},
        {"proc/self/limits", "Max locked memory  65536  65536  bytes", "locked_memory: A process may lock 64.0 KiB",
         "--memlock"},
        {"proc/sys/kernel/numa_balancing", "1", "numa_balancing:", "kernel.numa_balancing=0"},
        {"proc/sys/vm/zone_reclaim_mode", "1", "zone_reclaim:", "vm.zone_reclaim_mode=0"},
        {"sys/devices/system/cpu/cpu2/cpufreq/scaling_governor", "powersave", "governor: CPUs 2 ", "echo performance"},
        {port_ + "card/current_link_width", "4", "pcie_width: GPU-1 has 4 of its 16", "lspci -vv -s 0000:c1:00.0"},
        {port_ + "card/current_link_speed", "2.5 GT/s PCIe", "its link is at 2.5 GT/s", "nvidia-smi"},
        {port_ + "max_link_speed", "16.0 GT/s PCIe", "its slot only 16.0 GT/s", "lspci"}};
    for (const auto& setting : settings) {
        put(setting[0], setting[1]);
        EXPECT_THAT(findings(), ::testing::AllOf(HasSubstr(setting[2]), HasSubstr(setting[3])));
        fs::remove(root_ / setting[0]);
        EXPECT_EQ(findings(), "");
    }
}

TEST_F(FakeHost, NamesWhatIsWrongWithItsNodesAndItsConfiguration) {
    host_.topology.nodes[1].memory_bytes = 0;
    host_.topology.cpu_quota = 1.5;
    host_.gpus.push_back({"GPU-2", "0000:02:00.0", -1});
    host_.binding_refused = true;
    host_.available_bytes = mebibyte;
    host_.segment_bytes = 17 * mebibyte;
    for (const char* words : {"memoryless_node: Node 1", "remote_device: GPU-1 is on node 1", "0000:02:00.0/numa_node",
                              "1.5 CPUs on 4 cores", "binding:", "memory_budget:", "segment_size:"}) {
        EXPECT_THAT(findings(), HasSubstr(words));
    }
}

TEST_F(FakeHost, DoesNotMindSwapThatItsCgroupForbids) {
    put("proc/meminfo", "SwapTotal: 2097152 kB");
    put("sys/fs/cgroup/a/memory.swap.max", "0");
    EXPECT_EQ(findings(), "");
}

TEST_F(FakeHost, OffersOnlyTheHugePagesThatAreSureToBeOnTheNode) {
    EXPECT_EQ(huge_pages_for_segments(host_, root_.path()), "transparent");
    put(pool_, "20");
    put("sys/kernel/mm/hugepages/hugepages-2048kB/resv_hugepages", "4");
    EXPECT_EQ(huge_pool_room_bytes(0, root_.path()), 0U);
    EXPECT_EQ(huge_pool_room_bytes(1, root_.path()), 32 * mebibyte);
    EXPECT_EQ(huge_pages_for_segments(host_, root_.path()), "pool");
    put("sys/fs/cgroup/a/hugetlb.2MB.max", std::to_string(20 * mebibyte));
    put("sys/fs/cgroup/a/hugetlb.2MB.current", std::to_string(2 * mebibyte));
    EXPECT_EQ(huge_pool_room_bytes(1, root_.path()), 10 * mebibyte);
    put("sys/kernel/mm/transparent_hugepage/hugepages-2048kB/shmem_enabled", "inherit advise [never]");
    EXPECT_EQ(huge_pages_for_segments(host_, root_.path()), "none");
    EXPECT_THAT(findings(), HasSubstr("hugepages-2048kB/shmem_enabled"));
}

TEST_F(FakeHost, KeepsItsMemoryUnderAnAncestorsHighMark) {
    put("sys/fs/cgroup/a/b/memory.max", "9000");
    put("sys/fs/cgroup/a/b/memory.high", "max");
    put("sys/fs/cgroup/a/memory.high", "6000");
    put("sys/fs/cgroup/a/memory.stat", "anon 700\nfile 3000\nshmem 300");
    EXPECT_EQ(available_memory_bytes(root_.path()), 5000U);
}

TEST_F(FakeHost, HasTheTightestCpuQuotaOfEitherVersionOfCgroups) {
    put("proc/self/cgroup", "3:cpuset:/y\n2:cpu,cpuacct:/x\n0::/a/b");
    put("sys/fs/cgroup/a/b/cpu.max", "max 100000");
    put("sys/fs/cgroup/cpu/x/cpu.cfs_quota_us", "-1");
    put("sys/fs/cgroup/cpu/x/cpu.cfs_period_us", "100000");
    EXPECT_EQ(cpu_quota(root_.path()), std::nullopt);
    put("sys/fs/cgroup/a/cpu.max", "250000 100000");
    EXPECT_EQ(cpu_quota(root_.path()), 2.5);
    EXPECT_EQ(threads_under_quota(128, root_.path()), 3U);
    EXPECT_EQ(threads_under_quota(3, root_.path()), 0U);
    put("sys/fs/cgroup/cpu/x/cpu.cfs_quota_us", "50000");
    EXPECT_EQ(cpu_quota(root_.path()), 0.5);
}

TEST_F(FakeHost, TakesADevicesNodeFromTheKernelOrElseFromCuda) {
    const auto node_of = [&](const char* line) { return placement::locate_device(line, root_.path()).node; };
    put(port_ + "card/numa_node", "-1");
    EXPECT_EQ(node_of("GPU-1"), -1);
    EXPECT_EQ(node_of("GPU-1 0000:c1:00.0 -1"), -1);
    EXPECT_EQ(node_of("GPU-1 0000:c1:00.0 3"), 3);
    put(port_ + "card/numa_node", "2");
    EXPECT_EQ(node_of("GPU-1 0000:c1:00.0 3"), 2);
}

TEST(CpuLists, AreSpeltAsTheKernelSpellsThem) {
    EXPECT_EQ(format_cpu_list({0, 1, 2, 5, 7, 8}), "0-2,5,7-8");
    EXPECT_EQ(parse_cpu_list("0-2,5,7-8"), (CpuList{0, 1, 2, 5, 7, 8}));
    for (const char* text : {"1,", ",1", "2-1", "3,2", "1-", "x", "0-99999"})
        EXPECT_FALSE(parse_cpu_list(text)) << text;
}

}  // namespace
}  // namespace millrace::doctor

#include "cli/doctor/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "common/base/printable.hpp"
#include "common/os/huge_pages.hpp"
#include "common/os/kernel_files.hpp"

namespace millrace::doctor {
namespace {

namespace fs = std::filesystem;
using placement::ListedDevice;
using placement::Node;

constexpr const char* transparent_folder = "sys/kernel/mm/transparent_hugepage";

/// For sockets, keys and queued witnesses.
constexpr std::uint64_t descriptors_besides_segments = 1024;

std::string write_command(const std::string& value, const std::string& file) {
    return fmt::format("echo {} | sudo tee /{}", value, file);
}

class Examination {
public:
    Examination(const Host& host, fs::path root) : host_(host), root_(std::move(root)) {}

    std::vector<Finding> run() && {
        check_store();
        check_budget();
        check_swap();
        check_huge_pages();
        check_limits();
        check_nodes();
        check_cpus();
        if (!host_.why_no_gpu.empty()) {
            add("no_gpu", "No GPU can be used: " + host_.why_no_gpu + ".",
                "See what the driver says, or set `backend: cpu` if the CPU is meant to prove.", "nvidia-smi");
        }
        for (std::size_t index = 0; index < host_.gpus.size(); ++index) {
            check_home(host_.gpus[index], host_.plan.devices.at(index).at(0).node);
            check_link(host_.gpus[index]);
        }
        for (const std::string& model : host_.untuned_models) {
            add("gpu_tuning",
                "No tuning is stored for " + printable(model) + ", so its workers use sizes that are estimates.",
                "Measure them while the cluster is stopped. It takes under two minutes for each model.",
                "millrace tune");
        }
        return std::move(findings_);
    }

private:
    void add(const char* check, std::string problem, std::string fix, std::string command = "") {
        findings_.push_back({check, std::move(problem), std::move(fix), std::move(command)});
    }

    [[nodiscard]] bool several_nodes() const { return host_.topology.nodes.size() > 1; }

    void check_store() {
        if (!host_.why_no_libpq.empty()) {
            add("libpq", "The store is PostgreSQL, but libpq cannot be loaded: " + host_.why_no_libpq + ".",
                "Install it, or the coordinator will not start.", "sudo apt-get install libpq5");
        }
        if (!host_.database_error.empty()) {
            add("database", "The running cluster has no database: " + printable(host_.database_error) + ".",
                "Check the server, the `store` URL, and that the password file is the cluster's user's, with mode "
                "0600.");
        }
    }

    void check_budget() {
        if (host_.budget_bytes <= host_.available_bytes) return;
        add("memory_budget",
            fmt::format("The budget is {}, but the host and its cgroup have only {} available now.",
                        format_bytes(host_.budget_bytes), format_bytes(host_.available_bytes)),
            "Unless a running cluster holds the difference, lower memory_budget or set it to auto.");
    }

    void check_swap() {
        const std::uint64_t swap_kib = read_labelled(root_ / "proc/meminfo", "SwapTotal:").value_or(0);
        const auto folders = cgroup_folders(root_, "memory");
        const auto forbids_swap = [](const fs::path& folder) { return read_number(folder / "memory.swap.max") == 0U; };
        if (swap_kib == 0 || std::any_of(folders.begin(), folders.end(), forbids_swap)) return;
        add("swap",
            fmt::format("The host has {} of swap, so other programs can push keys and witnesses out to disk.",
                        format_bytes(swap_kib * kibibyte)),
            "Turn swap off, or give the service MemorySwapMax=0.", "sudo swapoff -a");
    }

    void check_huge_pages() {
        if (!host_.wants_huge_pages) return;
        const std::string folder = transparent_folder;
        if (host_.segment_bytes % huge_page_size_bytes != 0) {
            add("segment_size",
                fmt::format("A segment of {} is not whole huge pages.", format_bytes(host_.segment_bytes)),
                "Set segment_size to a multiple of 2 MiB, or to auto.");
        } else if (huge_pages_for_segments(host_, root_) == "none" && !shared_huge_page_mode(root_).empty()) {
            const std::string for_size = folder + "/hugepages-2048kB/shmem_enabled";
            add("huge_pages", "Segments get 4 KiB pages, which are slower to allocate, to write and to pin.",
                "Let shared memory have huge pages when it asks. This sets no memory aside.",
                write_command("advise",
                              read_choice(root_ / for_size) == "never" ? for_size : folder + "/shmem_enabled"));
        }
        if (host_.gpus.empty() && read_choice(root_ / folder / "enabled") == "never") {
            add("private_huge_pages", "The CPU back end's keys and buckets get 4 KiB pages, which slows its MSMs.",
                "Let programs have huge pages when they ask.", write_command("madvise", folder + "/enabled"));
        }
    }

    /// Empty for "unlimited". Our programs raise their limit on open files as far as they may, before this is read.
    [[nodiscard]] std::optional<std::uint64_t> limit_on(const std::string& name) const {
        std::ifstream limits(root_ / "proc/self/limits");
        std::uint64_t value = 0;
        for (std::string line; std::getline(limits, line);) {
            if (line.starts_with(name) && std::istringstream(line.substr(name.size())) >> value) return value;
        }
        return std::nullopt;
    }

    void check_limits() {
        const std::uint64_t needed = host_.budget_bytes / host_.segment_bytes + descriptors_besides_segments;
        if (const auto files = limit_on("Max open files"); files && *files < needed) {
            add("open_files",
                fmt::format("A process may open {} files, but a full segment pool needs {}.", *files, needed),
                "Raise the limit in this shell, or give the service LimitNOFILE=.",
                fmt::format("sudo prlimit --pid $$ --nofile={0}:{0}", needed));
        }
        const auto locked = limit_on("Max locked memory");
        if (!host_.gpus.empty() && locked && *locked < host_.budget_bytes) {
            add("locked_memory",
                fmt::format("A process may lock {}. A driver that counts pinned segments against this leaves them "
                            "pageable, and `millrace status` then says so.",
                            format_bytes(*locked)),
                "Lift the limit in this shell, or give the service LimitMEMLOCK=infinity.",
                "sudo prlimit --pid $$ --memlock=unlimited:unlimited");
        }
    }

    void check_nodes() {
        if (!several_nodes()) return;
        if (host_.binding_refused) {
            add("binding",
                "The kernel refuses to bind processes or their memory, so segments may lie far from their GPU.",
                "Allow sched_setaffinity, set_mempolicy and mbind: --cap-add SYS_NICE for a container, and no "
                "SystemCallFilter=~@resources for a service.");
        }
        if (read_number(root_ / "proc/sys/kernel/numa_balancing").value_or(0) != 0 && !host_.gpus.empty()) {
            add("numa_balancing",
                "Automatic NUMA balancing is on. It unmaps pages to see who uses them, which stalls the user.",
                "Turn it off: Millrace places its own memory.", "sudo sysctl kernel.numa_balancing=0");
        }
        if (read_number(root_ / "proc/sys/vm/zone_reclaim_mode").value_or(0) != 0) {
            add("zone_reclaim", "A full node drops its cached keys and stalls, rather than borrow from another node.",
                "Turn zone reclaim off.", "sudo sysctl vm.zone_reclaim_mode=0");
        }
        for (const Node& node : host_.topology.nodes) {
            if (node.cores.empty() || node.memory_bytes > 0) continue;
            add("memoryless_node",
                fmt::format("Node {} has cores but no memory that we may use, so they work from another node's.",
                            node.id),
                "Add the node to the cpuset's mems, fill its memory channels, or choose fewer nodes a socket in the "
                "firmware.");
        }
    }

    void check_cpus() {
        CpuList slowed;
        std::size_t cores = 0;
        for (const Node& node : host_.topology.nodes) {
            cores += node.cores.size();
            for (const unsigned cpu : placement::cpus_of(node.cores)) {
                const fs::path folder = root_ / fmt::format("sys/devices/system/cpu/cpu{}/cpufreq", cpu);
                const std::string governor = read_first_line(folder / "scaling_governor");
                if (governor.empty() || governor == "performance") continue;
                if (read_first_line(folder / "energy_performance_preference") != "performance") slowed.push_back(cpu);
            }
        }
        std::sort(slowed.begin(), slowed.end());
        if (!slowed.empty()) {
            add("governor",
                fmt::format("CPUs {} save power, so they are slow just after a wait.", format_cpu_list(slowed)),
                "Choose the performance governor.",
                write_command("performance", "sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"));
        }
        if (const auto quota = host_.topology.cpu_quota; quota && *quota < static_cast<double>(cores)) {
            add("cpu_quota",
                fmt::format("A cgroup allows the time of {:.3g} CPUs on {} cores. When synthesis has spent it, the "
                            "workers stop too.",
                            *quota, cores),
                "Limit the CPUs instead of the time: --cpuset-cpus for --cpus in a container, AllowedCPUs= for "
                "CPUQuota= in a service.");
        }
    }

    void check_home(const ListedDevice& gpu, int planned_node) {
        if (!several_nodes() || planned_node < 0 || planned_node == gpu.node) return;
        if (gpu.node >= 0) {
            add("remote_device",
                fmt::format("{} is on node {}, which has no cores or no memory for us, so it is fed from node {}.",
                            gpu.uuid, gpu.node, planned_node),
                fmt::format("Add node {}'s CPUs and memory to the cpuset, or move the card.", gpu.node));
            return;
        }
        add("unknown_device_node",
            fmt::format("The firmware does not say which node {} is on; node {} is a guess.", gpu.uuid, planned_node),
            "Tell the kernel the node of its slot. In a virtual machine, pass the host's topology through.",
            gpu.pci_address.empty() ? ""
                                    : write_command("NODE", "sys/bus/pci/devices/" + gpu.pci_address + "/numa_node"));
    }

    void check_link(const ListedDevice& gpu) {
        if (gpu.pci_address.empty()) return;
        const fs::path card = root_ / "sys/bus/pci/devices" / gpu.pci_address;
        const auto width = read_number(card / "current_link_width"), max_width = read_number(card / "max_link_width");
        if (width && max_width && *width > 0 && *width < *max_width) {
            add("pcie_width",
                fmt::format("{} has {} of its {} PCIe lanes, which slows uploads.", gpu.uuid, *width, *max_width),
                "Reseat the card, or move it to a slot with all its lanes.", "sudo lspci -vv -s " + gpu.pci_address);
        }
        // In sysfs a device's folder lies in its port's. Speeds read as "16.0 GT/s PCIe".
        const auto max_speed = read_number(card / "max_link_speed");
        const auto below_card = [&](const fs::path& file) {
            return max_speed && read_number(file).value_or(*max_speed) < *max_speed;
        };
        const std::string capable = read_first_line(card / "max_link_speed");
        if (below_card(card / "../max_link_speed")) {
            add("pcie_speed",
                fmt::format("{} can do {}, but its slot only {}.", gpu.uuid, capable,
                            read_first_line(card / "../max_link_speed")),
                "Raise the slot's generation in the firmware, or move the card.",
                "sudo lspci -vv -s " + gpu.pci_address);
        } else if (below_card(card / "current_link_speed")) {
            add("pcie_speed",
                fmt::format("{} can do {}, but its link is at {}.", gpu.uuid, capable,
                            read_first_line(card / "current_link_speed")),
                "An idle GPU slows its link, so look again while it proves. If it stays low, check the riser and the "
                "firmware.",
                "nvidia-smi --query-gpu=uuid,pcie.link.gen.current,pcie.link.gen.max --format=csv");
        }
    }

    const Host& host_;
    fs::path root_;
    std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> examine(const Host& host, const fs::path& root) { return Examination(host, root).run(); }

std::string huge_pages_for_segments(const Host& host, const fs::path& root) {
    if (!host.wants_huge_pages) return "off";
    const auto has_room = [&](const Node& node) {
        return node.memory_bytes > 0 && huge_pool_room_bytes(node.id, root) >= host.segment_bytes;
    };
    const auto& nodes = host.topology.nodes;
    if (host.segment_bytes % huge_page_size_bytes == 0 && std::any_of(nodes.begin(), nodes.end(), has_room))
        return "pool";
    const std::string mode = shared_huge_page_mode(root);
    const bool offered = !mode.empty() && mode != "never" && mode != "deny";
    return offered && host.segment_bytes >= huge_page_size_bytes ? "transparent" : "none";
}

}  // namespace millrace::doctor

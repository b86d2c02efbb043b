#include "cli/cluster_plan.hpp"

#include <unistd.h>

#include <array>
#include <sstream>

#include "common/base/log.hpp"
#include "common/base/units.hpp"
#include "common/os/accounts.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// A whole number of huge pages.
constexpr std::uint64_t service_segment_bytes = 16 * mebibyte;

Launch placed(Launch launch, const placement::Place& place) {
    launch.node = place.node;
    launch.cpus = place.cpus;
    return launch;
}

/// What the GPU worker's program says about this host's GPUs. Only that program has the code to ask.
std::string list_devices(const Config& config) {
    if (config.backend == "cpu") return {};
    const auto [status, text] = ask_gpu_program({.address = Address::make_private(), .list_devices = true});
    if (!status.killed && status.code == 0 && !text.empty()) return text;
    return fmt::format("{}the search for one {}\n", no_device_prefix, status.describe());
}

}  // namespace

ClusterPlan plan_cluster(const Config& config) {
    ClusterPlan plan{.topology = placement::read_topology()};
    placement::Demand demand{.workers_per_device = config.workers_per_device,
                             .synth_workers = config.synth_workers,
                             .synthesis_slots = config.synthesis_slots,
                             .bind = config.placement};
    std::istringstream lines(list_devices(config));
    for (std::string line; std::getline(lines, line);) {
        if (line.starts_with(no_device_prefix)) {
            plan.why_no_gpu = line.substr(no_device_prefix.size());
            break;
        }
        demand.device_nodes.push_back(plan.gpus.emplace_back(placement::locate_device(line)).node);
    }
    plan.places = placement::make_plan(plan.topology, demand);
    return plan;
}

void check_devices(const ClusterPlan& plan, const Config& config) {
    if (plan.why_no_gpu.empty()) return;
    if (config.backend == "cuda") fail(Fault::job, "no CUDA device: {}", plan.why_no_gpu);
    log_warning("proving on the CPU: no CUDA device: {}", plan.why_no_gpu);
}

Launch make_service_launch(Address address, const Config& config) {
    Launch launch = make_launch(std::move(address), config, service_segment_bytes);
    launch.precompute = config.precompute;
    launch.timeline = config.timeline && !launch.address.is_private();
    launch.synthesis_slots = config.synthesis_slots.value_or(0);
    return launch;
}

ClusterLaunches plan_launches(const Address& address, const Config& config, const ClusterPlan& plan) {
    Launch common = make_service_launch(address, config);
    common.spare_synthesiser = plan.places.spare;
    ClusterLaunches launches{.coordinator = placed(common, plan.places.coordinator)};
    for (std::size_t device = 0; device < plan.places.devices.size(); ++device) {
        for (const placement::Place& place : plan.places.devices[device]) {
            Launch& worker = launches.gpu.emplace_back(placed(common, place));
            worker.backend = plan.gpus.empty() ? "cpu" : "cuda";
            if (!plan.gpus.empty()) worker.device = plan.gpus[device].uuid;
            if (plan.gpus.empty() && plan.places.devices.size() > 1 && !config.threads)
                worker.all_cpus = plan.places.coordinator.cpus;
        }
    }
    for (const placement::SynthesisGroup& group : plan.places.synthesis) {
        Launch member = placed(common, group.place);
        if (member.threads == 0) member.threads = group.threads;
        launches.synth.insert(launches.synth.end(), group.processes, member);
    }
    launches.coordinator.gpu_workers = launches.gpu.size();
    launches.coordinator.synth_workers = launches.synth.size();
    return launches;
}

std::vector<gid_t> socket_groups(const Config& config) {
    std::vector<gid_t> groups;
    for (const std::string& name : {config.client_group, config.admin_group}) {
        if (!name.empty()) groups.push_back(group_named(name));
    }
    return groups;
}

}  // namespace millrace::cli

#include "cli/cluster_plan.hpp"

#include <unistd.h>

#include <array>
#include <sstream>

#include "common/base/units.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// Whole huge pages.
constexpr std::uint64_t service_segment_bytes = 16 * mebibyte;

/// What the GPU worker's program says about this host's GPUs. Only that program has the code to ask.
std::string list_devices() {
    Pipe output = Pipe::create();
    ChildProcess::Command command =
        gpu_command({.address = Address::make_private(), .list_devices = true}, STDERR_FILENO);
    command.descriptors[STDOUT_FILENO] = output.write_end.get();
    ChildProcess child(command);
    output.write_end.reset();

    std::string text;
    std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = ::read(output.read_end.get(), buffer.data(), buffer.size())) > 0;) {
        text.append(buffer.data(), size);
    }
    const ExitStatus status = child.wait();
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
    std::istringstream lines(config.backend == "cpu" ? "" : list_devices());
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

Launch make_service_launch(Address address, const Config& config) {
    Launch launch = make_launch(std::move(address), config, service_segment_bytes);
    launch.precompute = config.precompute;
    launch.timeline = config.timeline;
    launch.synthesis_slots = config.synthesis_slots.value_or(0);
    return launch;
}

}  // namespace millrace::cli

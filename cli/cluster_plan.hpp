#pragma once

#include "cli/programs.hpp"
#include "common/placement/device_listing.hpp"
#include "common/placement/plan.hpp"

namespace millrace::cli {

/// What `up` starts on this host, and where.
struct ClusterPlan {
    /// Parallel to `places.devices`; empty for the CPU back end.
    std::vector<placement::ListedDevice> gpus;
    /// Empty if there is a GPU, or none was wanted.
    std::string why_no_gpu;
    placement::Topology topology;
    placement::Plan places;
};

ClusterPlan plan_cluster(const Config& config);

/// If there is no GPU, logs why, or throws if the configuration insists on one.
void check_devices(const ClusterPlan& plan, const Config& config);

/// What all the programs of `up` are told.
protocol::Launch make_service_launch(protocol::Address address, const Config& config);

/// A launch for each process. A program binds itself by its arguments, so a restart puts it back in the same place.
struct ClusterLaunches {
    protocol::Launch coordinator;
    std::vector<protocol::Launch> gpu, synth;
};

ClusterLaunches plan_launches(const protocol::Address& address, const Config& config, const ClusterPlan& plan);

/// The groups whose members may connect to the cluster.
std::vector<gid_t> socket_groups(const Config& config);

}  // namespace millrace::cli

#pragma once

#include "cli/programs.hpp"
#include "common/placement/device_listing.hpp"
#include "common/placement/plan.hpp"

namespace millrace::cli {

/// What `up` starts on this host, and where.
struct ClusterPlan {
    /// In step with `places.devices`; empty for the CPU back end.
    std::vector<placement::ListedDevice> gpus;
    /// Empty if there is one, or none was wanted.
    std::string why_no_gpu;
    placement::Topology topology;
    placement::Plan places;
};

ClusterPlan plan_cluster(const Config& config);

/// What all the programs of `up` are told.
protocol::Launch make_service_launch(protocol::Address address, const Config& config);

}  // namespace millrace::cli

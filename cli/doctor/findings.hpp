#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "common/placement/device_listing.hpp"
#include "common/placement/plan.hpp"

namespace millrace::doctor {

/// A host, and what a cluster would ask of it.
struct Host {
    placement::Topology topology;
    /// Parallel to `plan.devices`; empty for the CPU back end.
    std::vector<placement::ListedDevice> gpus;
    std::string why_no_gpu;
    placement::Plan plan;
    std::uint64_t available_bytes = 0;
    std::uint64_t budget_bytes = 0;
    std::uint64_t segment_bytes = 0;
    bool wants_huge_pages = true;
    bool binding_refused = false;
    /// Both are empty outside a farm. `database_error` comes from the running cluster.
    std::string why_no_libpq, database_error;
    /// The GPU models for which `millrace tune` has stored nothing.
    std::set<std::string> untuned_models = {};
};

/// Something to fix.
struct Finding {
    /// A name that scripts can rely on.
    std::string check;
    /// What is wrong, and what it costs.
    std::string problem;
    std::string fix;
    /// Empty where no command would do it.
    std::string command;
};

/// Reads only files under `root`, which holds proc/ and sys/. A file that is missing is never a finding.
std::vector<Finding> examine(const Host& host, const std::filesystem::path& root);

/// What new segments would get: "pool", "transparent", "none", or "off" if the configuration says so.
std::string huge_pages_for_segments(const Host& host, const std::filesystem::path& root);

}  // namespace millrace::doctor

#include "cli/doctor_command.hpp"

#include <poll.h>

#include "cli/cluster_plan.hpp"
#include "cli/doctor/report.hpp"
#include "cli/gpu_tunings.hpp"
#include "client/client.hpp"
#include "common/os/host_memory.hpp"
#include "common/os/libpq_loader.hpp"

namespace millrace::cli {
namespace {

/// Also empty if no cluster answers promptly, since `doctor` needs none.
std::string running_clusters_database_error() {
    const auto wait_briefly = [](int descriptor, client::Timeout) {
        constexpr int patience_ms = 2000;
        pollfd entry{descriptor, POLLIN, 0};
        if (::poll(&entry, 1, patience_ms) <= 0) throw client::ClusterAway("the cluster does not answer");
        return true;
    };
    try {
        const auto farm = client::Client(protocol::Address::from_environment(), {.wait = wait_briefly}).status().farm;
        return farm ? farm->error : "";
    } catch (const Error&) {
        return "";
    }
}

}  // namespace

int run_doctor(const ClusterFlags& flags, bool json) {
    const Config config = flags.resolve();
    const ClusterPlan plan = plan_cluster(config);
    doctor::Report report;
    report.host = {.topology = plan.topology,
                   .gpus = plan.gpus,
                   .why_no_gpu = plan.why_no_gpu,
                   .plan = plan.places,
                   .available_bytes = available_memory_bytes(),
                   .budget_bytes = config.memory_budget_bytes.value_or(default_budget_bytes()),
                   .segment_bytes = make_service_launch(protocol::Address(""), config).segment_bytes,
                   .wants_huge_pages = config.huge_pages,
                   .binding_refused = config.placement && doctor::binding_is_refused(plan.topology)};
    const GpuTunings tunings = plan.gpus.empty() ? GpuTunings() : usable_gpu_tunings();
    for (const placement::ListedDevice& gpu : plan.gpus) {
        if (!gpu.model.empty() && !tunings.contains(gpu.model)) report.host.untuned_models.insert(gpu.model);
    }
    if (!config.store_url.empty()) {
        report.host.why_no_libpq = why_no_libpq();
        report.host.database_error = running_clusters_database_error();
    }
    report.huge_pages = doctor::huge_pages_for_segments(report.host, "/");
    report.findings = doctor::examine(report.host, "/");
    report.bandwidths = doctor::measure_bandwidths(plan.topology, report.host.available_bytes / 4);
    fmt::print("{}", json ? doctor::as_json(report) : doctor::as_text(report));
    return 0;
}

}  // namespace millrace::cli

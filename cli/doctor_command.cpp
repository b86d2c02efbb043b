#include "cli/doctor_command.hpp"

#include "cli/cluster_plan.hpp"
#include "cli/doctor/report.hpp"
#include "common/os/host_memory.hpp"

namespace millrace::cli {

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
    report.huge_pages = doctor::huge_pages_for_segments(report.host, "/");
    report.findings = doctor::examine(report.host, "/");
    report.bandwidths = doctor::measure_bandwidths(plan.topology, report.host.available_bytes / 4);
    fmt::print("{}", json ? doctor::as_json(report) : doctor::as_text(report));
    return 0;
}

}  // namespace millrace::cli

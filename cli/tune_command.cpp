#include "cli/tune_command.hpp"

#include <set>
#include "cli/cluster_plan.hpp"
#include "cli/gpu_tunings.hpp"
#include "cli/programs.hpp"
#include "common/base/printable.hpp"

namespace millrace::cli {

int run_tune(const std::string& uuid) {
    const std::filesystem::path path = own_tunings_path();
    GpuTunings tunings = read_gpu_tunings(path);
    Config config;
    config.backend = "auto";
    const ClusterPlan plan = plan_cluster(config);
    if (plan.gpus.empty()) fail(Fault::job, "there is no GPU to tune: {}", plan.why_no_gpu);
    std::set<std::string> models;
    for (const placement::ListedDevice& gpu : plan.gpus) {
        if ((!uuid.empty() && gpu.uuid != uuid) || !models.insert(gpu.model).second) continue;
        // A folder that cannot be written is better found out before two minutes' work.
        write_gpu_tunings(path, tunings);
        fmt::print(stderr, "Tuning {} ({}). Nothing else should use it meanwhile.\n", gpu.uuid, gpu.model);
        const auto [status, text] =
            ask_gpu_program({.address = protocol::Address::make_private(), .device = gpu.uuid, .tune = true});
        if (status.killed || status.code != 0)
            fail(Fault::job, "tuning {} {}, so nothing was stored for it", gpu.uuid, status.describe());
        const std::string& values = tunings[gpu.model] = text.substr(0, text.find('\n'));
        write_gpu_tunings(path, tunings);
        fmt::print("{}: {}\n", gpu.model, values.empty() ? "the defaults are best" : values);
    }
    if (models.empty()) fail(Fault::input, "no GPU has the UUID '{}'. `nvidia-smi -L` lists them", printable(uuid));
    fmt::print("Stored in {}. A running cluster uses it after a restart.\n", printable(path.string()));
    const std::filesystem::path system = protocol::Address::of_system().text();
    if (std::error_code error; std::filesystem::exists(system, error) && path.parent_path() != system)
        fmt::print("The system's cluster does not read that file. For it, run `sudo -u millrace millrace tune`.\n");
    return 0;
}

}  // namespace millrace::cli

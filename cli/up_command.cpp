#include "cli/up_command.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>

#include "cli/cluster_plan.hpp"
#include "cli/supervisor.hpp"
#include "common/base/log.hpp"
#include "common/base/printable.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// How long the folder stays locked for programs that are slow to die, so that a new cluster finds its devices free.
constexpr std::chrono::seconds folder_hold{20};

constexpr unsigned max_hosted_deaths = 6;

/// A program binds itself by its arguments, so a restart puts it back in the same place.
Launch placed(Launch launch, const placement::Place& place) {
    launch.node = place.node;
    launch.cpus = place.cpus;
    return launch;
}

void start_gpu_workers(Supervisor& supervisor, Launch launch, const ClusterPlan& plan) {
    launch.backend = plan.gpus.empty() ? "cpu" : "cuda";
    for (std::size_t device = 0; device < plan.places.devices.size(); ++device) {
        if (!plan.gpus.empty()) launch.device = plan.gpus[device].uuid;
        for (const placement::Place& place : plan.places.devices[device]) {
            supervisor.start(gpu_command(placed(launch, place), STDERR_FILENO));
        }
    }
}

void start_synthesis(Supervisor& supervisor, const Launch& launch, const placement::SynthesisGroup& group) {
    Launch member = placed(launch, group.place);
    if (member.threads == 0) member.threads = group.threads;
    for (unsigned index = 0; index < group.processes; ++index) supervisor.start(synth_command(member, STDERR_FILENO));
}

void tell_host(std::string_view text) { ::send(STDIN_FILENO, text.data(), text.size(), MSG_NOSIGNAL); }

/// A private address means that libmillrace started us.
void run_cluster(const Address& address, const Config& config) {
    const bool hosted = address.is_private();
    ::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more is no reason to stop.
    start_logging("millrace", LogStyle::service);
    Launch launch = make_service_launch(address, config);
    if (hosted) launch.timeline = false;
    const Listeners listeners(launch.address);
    const ClusterPlan plan = plan_cluster(config);
    if (!plan.why_no_gpu.empty()) {
        if (config.backend == "cuda") fail(Fault::job, "no CUDA device: {}", plan.why_no_gpu);
        log_warning("proving on the CPU: no CUDA device: {}", plan.why_no_gpu);
    }
    launch.spare_synthesiser = plan.places.spare;

    Supervisor supervisor([hosted](const Supervisor::Death& death) {
        // Nobody reads a hosted cluster's log, and its caller would wait for ever.
        if (hosted && death.early_deaths >= max_hosted_deaths) fail(Fault::system, "{} keeps dying", death.program);
        log_warning("{} {}; restarting it", death.program, death.status.describe());
    });
    supervisor.start(coordinator_command(placed(launch, plan.places.coordinator), listeners, STDERR_FILENO));
    start_gpu_workers(supervisor, launch, plan);
    for (const placement::SynthesisGroup& group : plan.places.synthesis) start_synthesis(supervisor, launch, group);
    log_info("the cluster is in {}", printable(launch.address.text()));
    if (hosted) tell_host(hosted_ready);

    try {
        supervisor.wait(hosted ? std::vector{STDIN_FILENO} : std::vector<int>(), std::nullopt);
    } catch (const Interrupted&) {
        log_info("stopping");
    }
    // The programs keep nothing that a gentler end would save.
    supervisor.kill_all();
    supervisor.reap_all(Supervisor::Clock::now() + folder_hold);
}

}  // namespace

int run_up(const ClusterFlags& flags) {
    const char* hosted_address = std::getenv(hosted_address_variable);
    try {
        const Config config = flags.resolve();
        run_cluster(hosted_address != nullptr ? Address(hosted_address) : Address::from_environment(), config);
    } catch (const std::exception& error) {
        if (hosted_address != nullptr) tell_host(error.what());
        throw;
    }
    return 0;
}

}  // namespace millrace::cli

#include "cli/up_command.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>

#include "cli/cluster_plan.hpp"
#include "cli/supervisor.hpp"
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/limits/limits.hpp"
#include "common/os/libpq_loader.hpp"
#include "common/protocol/gateway_link.hpp"
#include "common/protocol/notes.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

/// How long the folder stays locked for programs that are slow to die, so that a new cluster finds its devices free.
constexpr std::chrono::seconds folder_hold{20};
/// What a coordinator gets beyond its own limit, to close its store.
constexpr std::chrono::seconds stop_grace{10};

constexpr unsigned max_hosted_deaths = 6;

void tell_host(std::string_view text) { ::send(STDIN_FILENO, text.data(), text.size(), MSG_NOSIGNAL); }

void erase_notes(const Address& address) {
    for (const Note& note :
         {Note::configuration(address), Note::plan(address, Role::gpu), Note::plan(address, Role::synth)})
        note.erase();
}

bool has_terminal() { return bool(Descriptor(::open("/dev/tty", O_RDONLY | O_NONBLOCK | O_CLOEXEC))); }

/// Reads the configuration again, since a reload may have raised the timeout.
std::chrono::seconds stop_timeout(const Config& at_start, const std::string& config_path) {
    try {
        const unsigned now_s = config_path.empty() ? 0 : load_config(config_path).stop_timeout_s;
        return std::chrono::seconds(std::max(at_start.stop_timeout_s, now_s));
    } catch (const Error&) {
        return std::chrono::seconds(at_start.stop_timeout_s);
    }
}

void await_stop_signal(Supervisor& supervisor, Supervisor::ChildId coordinator, bool hangup_reloads) {
    for (;;) {
        try {
            supervisor.wait({}, std::nullopt);
        } catch (const Interrupted& interruption) {
            if (interruption.signal != SIGHUP || !hangup_reloads) return;
            supervisor.signal(coordinator, SIGHUP);
        }
    }
}

/// Waits a moment for the gateway's ports, so that they are open once the coordinator answers a command.
Supervisor::ChildId start_gateway(Supervisor& supervisor, Launch launch) {
    launch.outlasts_drain = true;
    const auto gateway = supervisor.start(gateway_command(launch, STDERR_FILENO));
    const auto deadline = Supervisor::Clock::now() + std::chrono::seconds(5);
    while (!gateway_listens(launch.address) && Supervisor::Clock::now() < deadline)
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return gateway;
}

/// A private address means that libmillrace started us.
void run_cluster(const Address& address, const Config& config, const std::string& config_path) {
    const bool hosted = address.is_private();
    // With a terminal, SIGHUP means that it was closed.
    const bool hangup_reloads = !has_terminal();
    ::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more is no reason to stop.
    start_logging("millrace", LogStyle::service);
    if (const std::string why = hosted || config.store_url.empty() ? "" : why_no_libpq(); !why.empty())
        fail(Fault::input, "a PostgreSQL store needs libpq (Debian's libpq5): {}", why);
    const Listeners listeners(address, hosted ? std::vector<gid_t>() : socket_groups(config));
    if (!hosted) {
        static_cast<void>(Limits(config));
        erase_notes(address);
    }
    const ClusterPlan plan = plan_cluster(config);
    check_devices(plan, config);
    ClusterLaunches launches = plan_launches(address, config, plan);
    launches.coordinator.config_path = config_path;

    bool stopping = false;
    std::optional<Supervisor::ChildId> gateway;
    const auto coordinating = coordinator_command(launches.coordinator, listeners, STDERR_FILENO);
    Supervisor supervisor([&](const Supervisor::Death& death) {
        // Workers exit with their coordinator, but one that hangs would not, and the next would never know of it.
        const bool has_served = death.status.killed || death.early_deaths == 0;
        if (death.program == coordinating.program.filename() && has_served) supervisor.kill_all(gateway);
        // Nobody reads a hosted cluster's log, and its caller would wait for ever.
        if (hosted && death.early_deaths >= max_hosted_deaths) fail(Fault::system, "{} keeps dying", death.program);
        if (stopping && !death.status.killed && death.status.code == exit_coordinator_gone) return;
        log_warning("{} {}; restarting it", death.program, death.status.describe());
    });
    if (!hosted && config.needs_gateway()) gateway = start_gateway(supervisor, launches.coordinator);
    const auto coordinator = supervisor.start(coordinating);
    for (const Launch& launch : launches.gpu) supervisor.start(gpu_command(launch, STDERR_FILENO));
    for (const Launch& launch : launches.synth) supervisor.start(synth_command(launch, STDERR_FILENO));
    log_info("the cluster is in {}", printable(address.text()));

    try {
        if (hosted) {
            tell_host(hosted_ready);
            supervisor.wait(std::vector{STDIN_FILENO}, std::nullopt);
        } else {
            await_stop_signal(supervisor, coordinator, hangup_reloads);
            stopping = true;
            log_info("stopping once the partitions in flight are done; a second signal stops at once");
            supervisor.retire(coordinator, Supervisor::Clock::now() + stop_timeout(config, config_path) + stop_grace);
        }
    } catch (const Interrupted&) {
        log_info("stopping at once");
    }
    // Without their coordinator, the others hold nothing that a gentler end would save.
    supervisor.kill_all();
    supervisor.reap_all(Supervisor::Clock::now() + folder_hold);
    if (!hosted) erase_notes(address);
}

}  // namespace

int run_up(const ClusterFlags& flags) {
    const char* hosted_address = std::getenv(hosted_address_variable);
    try {
        const Config config = flags.resolve();
        run_cluster(hosted_address != nullptr ? Address(hosted_address) : Address::to_serve(), config,
                    flags.reloadable_path());
    } catch (const std::exception& error) {
        if (hosted_address != nullptr) tell_host(error.what());
        throw;
    }
    return 0;
}

}  // namespace millrace::cli

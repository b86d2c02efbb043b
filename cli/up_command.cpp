#include "cli/up_command.hpp"

#include <unistd.h>

#include <array>
#include <sstream>

#include "cli/supervisor.hpp"
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"

namespace millrace::cli {
namespace {

using namespace protocol;

constexpr std::uint64_t default_segment_bytes = 16 * mebibyte;

/// How long the folder stays locked for programs that are slow to die, so that a new cluster finds its devices free.
constexpr std::chrono::seconds teardown_wait{20};

/// What the GPU worker's program says about this host's GPUs. Only that program has the code to ask.
std::string list_devices(Launch launch) {
    launch.list_devices = true;
    Pipe output = Pipe::create();
    ChildProcess::Command command = gpu_command(launch, STDERR_FILENO);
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

/// A launch for each device: every GPU, or else the CPU.
std::vector<Launch> plan_devices(const Launch& launch) {
    if (launch.backend == "cpu") return {launch};
    std::vector<Launch> launches;
    std::istringstream lines(list_devices(launch));
    for (std::string line; std::getline(lines, line);) {
        Launch& device = launches.emplace_back(launch);
        if (line.starts_with(no_device_prefix)) {
            const std::string why = line.substr(no_device_prefix.size());
            if (launch.backend == "cuda") fail(Fault::job, "no CUDA device: {}", why);
            log_warning("proving on the CPU: no CUDA device: {}", why);
            device.backend = "cpu";
            break;
        }
        device.backend = "cuda";
        device.device = line;
    }
    return launches;
}

}  // namespace

int run_up(const ClusterFlags& flags) {
    const Config config = flags.resolve();
    ::signal(SIGPIPE, SIG_IGN);  // A log that nobody reads any more is no reason to stop.
    start_logging("millrace", LogStyle::service);
    Launch launch = make_launch(Address::from_environment(), config, default_segment_bytes);
    launch.precompute = config.precompute;  // Only here: a private cluster would never use its tables.
    const Listeners listeners(launch.address);
    const std::vector<Launch> devices = plan_devices(launch);

    Supervisor supervisor([](const Supervisor::Death& death) {
        log_warning("{} {}; restarting it", death.program, death.status.describe());
    });
    supervisor.start(coordinator_command(launch, listeners, STDERR_FILENO));
    for (const Launch& device : devices) {
        for (unsigned index = 0; index < config.workers_per_device; ++index) {
            supervisor.start(gpu_command(device, STDERR_FILENO));
        }
    }
    for (std::size_t index = 0; index < config.synth_workers.value_or(devices.size()); ++index) {
        supervisor.start(synth_command(launch, STDERR_FILENO));
    }
    log_info("the cluster is in {}", printable(launch.address.text()));

    try {
        supervisor.wait({}, std::nullopt);
    } catch (const Interrupted&) {
        log_info("stopping");
    }
    // The programs keep nothing that a gentler end would save.
    supervisor.kill_all();
    supervisor.reap_all(Supervisor::Clock::now() + teardown_wait);
    return 0;
}

}  // namespace millrace::cli

#include "cli/programs.hpp"

#include <unistd.h>

#include <csignal>

#include <array>
#include "cli/gpu_tunings.hpp"
#include "common/base/printable.hpp"

namespace millrace::cli {

using namespace protocol;

namespace {

ChildProcess::Command command(const char* program, const Launch& launch, int log) {
    static const std::filesystem::path folder = own_folder();
    return {.program = folder / program, .arguments = launch.arguments(), .descriptors = {-1, -1, log}};
}

ChildProcess::Command worker_command(const char* program, Launch launch, int log) {
    launch.config_yaml.clear();
    launch.config_path.clear();
    return command(program, launch, log);
}

}  // namespace

Config ClusterFlags::applied_to(Config resolved) const {
    if (!backend.empty()) resolved.backend = backend;
    if (!vectors.empty()) resolved.packed_vectors = vectors == "packed";
    if (threads != 0) resolved.threads = threads;
    return resolved;
}

std::string ClusterFlags::reloadable_path() const {
    // /dev/stdin and the like name another file in another process.
    std::error_code error;
    const std::string path = std::filesystem::absolute(config_path(config), error).lexically_normal();
    const bool is_descriptor = path == "/dev/stdin" || path.starts_with("/dev/fd/") || path.starts_with("/proc/self/");
    return !is_descriptor && std::filesystem::is_regular_file(path, error) ? path : "";
}

Launch make_launch(Address address, const Config& config, std::uint64_t default_segment_bytes) {
    return {.address = std::move(address),
            .threads = config.threads.value_or(0),
            .budget_bytes = config.memory_budget_bytes.value_or(0),
            .segment_bytes = config.segment_bytes.value_or(default_segment_bytes),
            .packed = config.packed_vectors,
            .backend = config.backend,
            .pin_segments = config.pin_segments,
            .device_timeout_s = config.device_timeout_s,
            .huge_pages = config.huge_pages,
            .config_yaml = config_to_yaml(config),
            .tunings = config.backend == "cpu" ? GpuTunings() : usable_gpu_tunings(),
            .witness_memory_bytes = config.witness_memory_bytes,
            .witness_timeout_s = config.witness_timeout_s};
}

ChildProcess::Command coordinator_command(const Launch& launch, const Listeners& listeners, int log) {
    ChildProcess::Command result = command(coordinator_program, launch, log);
    result.descriptors.resize(orders_descriptor + 1);
    result.descriptors[requests_descriptor] = listeners.requests().get();
    result.descriptors[orders_descriptor] = listeners.orders().get();
    return result;
}

ChildProcess::Command gateway_command(const Launch& launch, int log) {
    return command("millrace-gateway", launch, log);
}

ChildProcess::Command synth_command(const Launch& launch, int log) {
    return worker_command("millrace-synth", launch, log);
}

ChildProcess::Command gpu_command(const Launch& launch, int log) { return worker_command("millrace-gpu", launch, log); }

void run_synth_task(Launch launch, const std::map<int, int>& files) {
    launch.address = Address::make_private();
    ChildProcess::Command task = synth_command(launch, STDERR_FILENO);
    task.descriptors.resize(r1cs_descriptor + 1, -1);
    for (const auto& [number, file] : files) task.descriptors.at(number) = file;
    ::signal(SIGCHLD, SIG_DFL);  // If our parent ignored it, the kernel would keep no exit status.
    const ExitStatus status = ChildProcess(task).wait();
    if (!status.killed && (status.code == exit_error || status.code == exit_bad_input))
        throw ErrorWasReported{status.code};
    if (status.killed || status.code != 0) {
        fail(Fault::system, "{} {}; the host may be out of memory", printable(task.program.string()),
             status.describe());
    }
}

std::pair<ExitStatus, std::string> ask_gpu_program(const Launch& launch) {
    Pipe output = Pipe::create();
    ChildProcess::Command command = gpu_command(launch, STDERR_FILENO);
    command.descriptors[STDOUT_FILENO] = output.write_end.get();
    ChildProcess child(command);
    output.write_end.reset();

    std::string text;
    std::array<char, 4096> buffer;
    for (ssize_t size = 0; (size = ::read(output.read_end.get(), buffer.data(), buffer.size())) > 0;)
        text.append(buffer.data(), size);
    return {child.wait(), text};
}

}  // namespace millrace::cli

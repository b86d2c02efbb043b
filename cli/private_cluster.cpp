#include "cli/private_cluster.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cstdio>

namespace millrace::cli {
namespace {

/// More than the scheduler allows a partition, so that its message is the one that the user sees.
constexpr unsigned max_early_deaths = 6;

/// The programs are reaped, so that their CPU time and memory count as this command's. One that hangs in a device's
/// driver is left.
constexpr std::chrono::seconds teardown_wait{5};

}  // namespace

PrivateCluster::PrivateCluster(const protocol::Launch& launch, ProgressMeter& progress)
    : address_(launch.address),
      progress_(progress),
      listeners_(address_),
      log_(Pipe::create()),
      supervisor_([this](const Supervisor::Death& death) { on_death(death); }) {
    if (::fcntl(log_.read_end.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno(Fault::system, "set up", "a pipe");
    // The GPU worker has the most to do before it is ready.
    supervisor_.start(gpu_command(launch, log_.write_end.get()));
    supervisor_.start(coordinator_command(launch, listeners_, log_.write_end.get()));
    supervisor_.start(synth_command(launch, log_.write_end.get()));
}

PrivateCluster::~PrivateCluster() {
    supervisor_.kill_all();
    relay_log();
    supervisor_.reap_all(Supervisor::Clock::now() + teardown_wait);
}

client::Client PrivateCluster::connect() {
    return {address_,
            {.wait = [this](int descriptor, client::Timeout timeout) { return wait(descriptor, timeout); },
             .on_progress = progress_.drawer(),
             .on_log = [this](const std::string& text) { progress_.print(text); }}};
}

bool PrivateCluster::wait(int descriptor, client::Timeout timeout) {
    const auto deadline = timeout ? std::optional(Supervisor::Clock::now() + *timeout) : std::nullopt;
    for (;;) {
        const auto readable = supervisor_.wait(std::array{descriptor, log_.read_end.get()}, deadline);
        if (readable != 1U) return readable.has_value();
        relay_log();
    }
}

void PrivateCluster::on_death(const Supervisor::Death& death) {
    const ExitStatus status = death.status;
    if (!status.killed && status.code == protocol::exit_error) throw ErrorWasReported{};
    if (!status.killed && status.code == ChildProcess::cannot_run) {
        fail(Fault::system, "cannot run {}: a library is missing, or there is too little memory", death.program);
    }
    if (death.program == coordinator_program || death.early_deaths >= max_early_deaths) {
        fail(Fault::system, "{} {}; the host may be out of memory", death.program, status.describe());
    }
}

void PrivateCluster::relay_log() {
    std::array<char, 4096> text;
    for (ssize_t size = 0; (size = ::read(log_.read_end.get(), text.data(), text.size())) > 0;) {
        progress_.clear();
        std::fwrite(text.data(), 1, size, stderr);
    }
}

}  // namespace millrace::cli

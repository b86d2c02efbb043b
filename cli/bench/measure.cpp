#include "cli/bench/measure.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <sstream>
#include <thread>

#include "cli/bench/process_tree.hpp"
#include "common/base/printable.hpp"
#include "common/os/mapped_file.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace {
namespace {
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

ChildProcess::Command writing_to(ChildProcess::Command command, const Descriptor& output, const Descriptor& errors) {
    command.descriptors = {-1, output.get(), errors.get()};
    return command;
}

std::string end_of(const Descriptor& file) {
    constexpr std::uint64_t max_bytes = 1000;
    const std::uint64_t size = FileStamp::of(file).size_bytes;
    std::string text(std::min(size, max_bytes), '\0');
    text.resize(
        std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), static_cast<off_t>(size - text.size()))));
    return text;
}

double reaped_cpu_ms() {
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    return 1e3 * static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           1e-3 * static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/// Adopts the processes that a program does not wait for. Their time then counts, and their exit does not run
/// into the next measurement.
class Orphanage {
public:
    Orphanage() { prctl(PR_SET_CHILD_SUBREAPER, 1); }
    Orphanage(const Orphanage&) = delete;
    Orphanage& operator=(const Orphanage&) = delete;
    ~Orphanage() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

    /// Waits up to 5 s for the orphans to exit.
    void reap() const {
        for (const auto deadline = Clock::now() + 5s; Clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
            std::vector<pid_t> orphans = children_of(getpid());
            std::erase_if(orphans, [&](pid_t pid) { return std::ranges::count(earlier_, pid) > 0; });
            if (orphans.empty()) return;
            for (const pid_t orphan : orphans) waitpid(orphan, nullptr, WNOHANG);
        }
    }

private:
    std::vector<pid_t> earlier_ = children_of(getpid());
};

}  // namespace

CapturedProcess::CapturedProcess(ChildProcess::Command command)
    : name_(printable(command.program.string())),
      output_(create_memory_file("millrace-stdout")),
      errors_(create_memory_file("millrace-stderr")),
      process_(writing_to(std::move(command), output_, errors_)) {}

std::string CapturedProcess::output() const { return end_of(output_); }

std::string CapturedProcess::errors() const { return end_of(errors_); }

void CapturedProcess::expect_success() {
    const ExitStatus status = process_.wait();
    if (status.killed || status.code != 0) fail_with(status);
}

void CapturedProcess::fail_with(const ExitStatus& status) const {
    std::istringstream errors(end_of(errors_));
    std::string quoted;
    for (std::string line; std::getline(errors, line);) quoted += "\n  " + printable(line);
    fail(Fault::job, "{} {}{}{}", name_, status.describe(), quoted.empty() ? "" : ":", quoted);
}

RunTime time_command(const ChildProcess::Command& command) {
    const Orphanage orphanage;
    const double cpu_before_ms = reaped_cpu_ms();
    const Clock::time_point start = Clock::now();
    CapturedProcess program(command);
    program.expect_success();
    const std::chrono::duration<double, std::milli> wall = Clock::now() - start;
    orphanage.reap();
    return {wall.count(), reaped_cpu_ms() - cpu_before_ms, program.errors()};
}

std::optional<std::uint64_t> peak_pss_bytes(const ChildProcess::Command& command) {
    const Orphanage orphanage;
    CapturedProcess program(command);
    std::uint64_t peak_bytes = 0;
    bool readable = true;
    do {
        // Before the first sample too: until it has loaded its program, the child is a copy of this process.
        std::this_thread::sleep_for(2ms);
        const std::optional<std::uint64_t> bytes = tree_pss_bytes(program.process().pid());
        readable = bytes.has_value();
        peak_bytes = std::max(peak_bytes, bytes.value_or(0));
    } while (readable && !program.process().try_wait());
    program.expect_success();
    orphanage.reap();
    return readable && peak_bytes > 0 ? std::optional(peak_bytes) : std::nullopt;
}

unsigned restrict_cpus(unsigned count) {
    cpu_set_t cpus;
    if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0) fail_with_errno(Fault::system, "list", "the CPUs");
    const auto allowed = static_cast<unsigned>(CPU_COUNT(&cpus));
    if (count == 0) return allowed;
    if (count > allowed) fail(Fault::input, "--threads is {}, but only {} CPUs are available", count, allowed);
    for (int cpu = CPU_SETSIZE - 1; static_cast<unsigned>(CPU_COUNT(&cpus)) > count; --cpu) CPU_CLR(cpu, &cpus);
    if (sched_setaffinity(0, sizeof(cpus), &cpus) != 0) fail_with_errno(Fault::system, "choose", "the CPUs");
    return count;
}

std::string processor_name() {
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line);) {
        const std::size_t colon = line.find(": ");
        if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
    }
    return "an unknown processor";
}

}  // namespace millrace

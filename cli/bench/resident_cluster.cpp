#include "cli/bench/resident_cluster.hpp"

#include <chrono>
#include <csignal>
#include <thread>

#include "cli/bench/process_tree.hpp"

namespace millrace {
namespace {
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

}  // namespace

ResidentCluster::ResidentCluster(std::filesystem::path millrace, const std::filesystem::path& folder,
                                 const std::string& backend, std::vector<std::string> circuit)
    : millrace_(std::move(millrace)),
      folder_setting_("MILLRACE_DIR=" + folder.string()),
      up_(command({"up", "--backend", backend})) {
    await_start();
    circuit.insert(circuit.begin(), {"circuit", "add", circuit_name});
    CapturedProcess(command(std::move(circuit))).expect_success();
}

ResidentCluster::~ResidentCluster() {
    up_.process().signal(SIGTERM);
    for (const auto deadline = Clock::now() + 5s; !up_.process().try_wait() && Clock::now() < deadline;) {
        std::this_thread::sleep_for(2ms);
    }
}

ChildProcess::Command ResidentCluster::command(std::vector<std::string> arguments) const {
    return {.program = millrace_, .arguments = std::move(arguments), .environment = {folder_setting_}};
}

void ResidentCluster::await_start() {
    constexpr auto patience = 60s;
    for (const auto deadline = Clock::now() + patience; Clock::now() < deadline; std::this_thread::sleep_for(20ms)) {
        if (const std::optional<ExitStatus> ended = up_.process().try_wait()) up_.fail_with(*ended);
        if (CapturedProcess(command({"status", "--json"})).process().wait().code == 0) return;
    }
    fail(Fault::system, "the cluster did not start within {} s", patience.count());
}

void ResidentCluster::await_rest() {
    for (std::uint64_t before = children_cpu_ticks(up_.process().pid());;) {
        std::this_thread::sleep_for(200ms);
        const std::uint64_t now = children_cpu_ticks(up_.process().pid());
        if (now <= before + 1) return;
        before = now;
    }
}

double ResidentCluster::prove(std::vector<std::string> job, const std::filesystem::path& proof,
                              const std::filesystem::path& publics) {
    job.insert(job.begin(), {"submit", circuit_name});
    const Clock::time_point start = Clock::now();
    CapturedProcess submit(command(std::move(job)));
    submit.expect_success();
    const std::string printed = submit.output();
    CapturedProcess(command({"result", printed.substr(0, printed.find('\n')), proof, publics})).expect_success();
    return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

}  // namespace millrace

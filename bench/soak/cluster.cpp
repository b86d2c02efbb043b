#include "bench/soak/cluster.hpp"

#include <fcntl.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include "common/base/units.hpp"

namespace millrace::soak {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

/// What follows the name in /proc/PID/status. Empty if the process is gone.
std::string status_field(pid_t pid, const std::string& name) {
    std::ifstream file(fmt::format("/proc/{}/status", pid));
    for (std::string word; file >> word;) {
        if (word == name + ":" && file >> word) return word;
    }
    return {};
}

/// Empty for a zombie.
std::string program_of(pid_t pid) {
    std::string path;
    std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", pid)), path, '\0');
    return fs::path(path).filename();
}

template <class Condition>
void await(const char* what, const Condition& condition) {
    const auto start = Clock::now();
    while (!condition()) {
        if (Clock::now() - start > 2min) fail(Fault::job, "gave up waiting for {}", what);
        std::this_thread::sleep_for(5ms);
    }
}

}  // namespace

std::uint64_t Member::private_bytes() const { return std::stoull(status_field(pid, "RssAnon")) * kibibyte; }

std::uint64_t Member::descriptors() const {
    return std::distance(fs::directory_iterator(fmt::format("/proc/{}/fd", pid)), {});
}

Cluster::Cluster(Setting setting, const std::string& more_yaml) : setting_(std::move(setting)) {
    fs::create_directories(setting_.folder);
    std::ofstream(setting_.folder / "config.yaml") << "backend: cpu\nthreads: 1\nsynth_workers: 2\n" << more_yaml;
    const fs::path log = setting_.folder / "log";
    log_ = Descriptor(::open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
    if (!log_) fail_with_errno(Fault::input, "write", log.string());
    up_.emplace(command({"up"}));
    connect().add_circuit(circuit, {client::Input::open(setting_.key)}, client::Client::Until::loaded);
}

ChildProcess::Command Cluster::command(const std::vector<std::string>& arguments) const {
    return {
        setting_.millrace,
        arguments,
        {-1, -1, log_.get()},
        {"MILLRACE_DIR=" + setting_.folder.string(), "MILLRACE_CONFIG=" + (setting_.folder / "config.yaml").string()}};
}

client::Client Cluster::connect() const {
    std::optional<client::Client> client;
    await("the cluster's socket", [&] {
        try {
            client.emplace(protocol::Address(setting_.folder), client::Hooks{});
        } catch (const Error&) {
            return false;
        }
        return true;
    });
    return std::move(*client);
}

protocol::Status Cluster::await_workers() const {
    client::Client client = connect();
    protocol::Status status;
    await("the workers", [&] {
        status = client.status();
        return status.workers.size() == workers &&
               std::none_of(status.workers.begin(), status.workers.end(),
                            [](const auto& worker) { return worker.state == "starting" || worker.state == "exiting"; });
    });
    return status;
}

void Cluster::run(const std::vector<std::string>& arguments) const {
    const ExitStatus status = ChildProcess(command(arguments)).wait();
    if (status.killed || status.code != 0)
        fail(Fault::job, "`{}` {}; see the log", arguments.front(), status.describe());
}

std::vector<Member> Cluster::members() const {
    std::vector<Member> found{{up_->pid(), "up"}};
    for (const auto& entry : fs::directory_iterator("/proc")) {
        const pid_t pid = std::atoi(entry.path().filename().c_str());
        if (pid == 0 || status_field(pid, "PPid") != std::to_string(up_->pid())) continue;
        if (std::string role = program_of(pid); role.starts_with("millrace-")) found.push_back({pid, std::move(role)});
    }
    return found;
}

void Cluster::signal(pid_t pid, int number) {
    if (pid != up_->pid()) {
        if (status_field(pid, "PPid") == std::to_string(up_->pid())) ::kill(pid, number);
        return;
    }
    up_->signal(number);
    if (number != SIGKILL) return;
    up_->wait();
    // The old cluster's processes may hold the folder's lock for a moment longer.
    await("a new cluster", [&] {
        if (up_->try_wait()) up_.emplace(command({"up"}));
        return members().size() > 1;
    });
}

}  // namespace millrace::soak

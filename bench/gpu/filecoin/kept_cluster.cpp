#include "bench/gpu/filecoin/kept_cluster.hpp"

#include <fcntl.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "cli/bench/measure.hpp"

namespace millrace::bench {

KeptCluster::KeptCluster(const std::filesystem::path& millrace, const std::filesystem::path& folder,
                         const std::string& backend, const std::string& tuning)
    : log_path_(folder / "up.log") {
    using namespace std::chrono_literals;
    const std::filesystem::path config = folder / "benchmark.yaml";
    std::filesystem::create_directories(folder);
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all);
    // This budget holds a streamed PoRep key, but no second opinion from the CPU, which would take many minutes.
    std::ofstream(config) << "precompute: false\n" << (backend == "cuda" ? "memory_budget: 64GiB\n" : "");
    std::filesystem::remove(folder / "gpu-tuning.yaml");
    if (!tuning.empty()) std::ofstream(folder / "gpu-tuning.yaml") << "all: " << tuning << "\n";
    const Descriptor log(::open(log_path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600));
    if (!log) fail_with_errno(Fault::input, "write", log_path_.string());

    const std::vector<std::string> environment{"MILLRACE_DIR=" + folder.string(), "MILLRACE_CONFIG=" + config.string()};
    up_.emplace(ChildProcess::Command{.program = millrace,
                                      .arguments = {"up", "--backend", backend},
                                      .descriptors = {-1, log.get(), log.get()},
                                      .environment = environment});
    const ChildProcess::Command status{.program = millrace, .arguments = {"status"}, .environment = environment};
    for (const auto deadline = std::chrono::steady_clock::now() + 120s;; std::this_thread::sleep_for(50ms)) {
        if (up_->try_wait() || std::chrono::steady_clock::now() > deadline)
            fail(Fault::system, "the cluster did not start. See {}", log_path_.string());
        if (CapturedProcess(status).process().wait().code == 0) break;
    }
    client_.emplace(protocol::Address(folder), client::Hooks{});
}

std::string KeptCluster::plan_of(const std::string& key_name) const {
    std::ifstream log(log_path_);
    std::string plan;
    for (std::string line; std::getline(log, line);) {
        if (const std::size_t at = line.find(key_name + ": "); at != std::string::npos)
            plan = line.substr(at + key_name.size() + 2);
    }
    return plan;
}

KeptCluster::~KeptCluster() {
    // The next cluster needs the memory that this one holds, on the host and on the device.
    client_.reset();
    up_->signal(SIGTERM);
    up_->wait();
}

}  // namespace millrace::bench

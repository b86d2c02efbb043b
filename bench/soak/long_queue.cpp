#include <algorithm>
#include <atomic>
#include <csignal>
#include <future>

#include "bench/soak/runs.hpp"
#include "common/base/units.hpp"

namespace millrace::soak {
namespace {

/// Many at once, since the store syncs them together.
void fill_queue(const Cluster& cluster, const Setting& setting, std::int64_t missing) {
    std::atomic<std::int64_t> left = missing;
    const std::vector<client::Input> witness{client::Input::open(setting.witness)};
    std::array<std::future<void>, 32> submitters;
    for (auto& submitter : submitters) {
        submitter = std::async(std::launch::async, [&] {
            client::Client client = cluster.connect();
            while (left-- > 0) client.submit(Cluster::circuit, witness, {});
        });
    }
    for (auto& submitter : submitters) submitter.get();
}

double median_ms(const Cluster& cluster, const std::vector<std::string>& arguments) {
    std::array<double, 101> times{};
    for (double& time : times) {
        const auto start = Clock::now();
        cluster.run(arguments);
        time = ms_since(start);
    }
    std::sort(times.begin(), times.end());
    fmt::print("{:<7} median {:.1f} ms, worst {:.1f} ms, of {} runs\n", arguments.front(), times[times.size() / 2],
               times.back(), times.size());
    return times[times.size() / 2];
}

}  // namespace

bool time_long_queue(const Setting& setting, std::size_t jobs) {
    Cluster cluster(setting, "");
    client::Client client = cluster.connect();
    for (const protocol::WorkerStatus& worker : cluster.await_workers().workers) {
        if (worker.role == protocol::Role::gpu) client.drain({.worker_pid = worker.pid});
    }
    auto start = Clock::now();
    const auto found = client.status().load.unfinished_jobs;
    fill_queue(cluster, setting, static_cast<std::int64_t>(jobs - found));
    const protocol::Status full = client.status();
    fmt::print("{} jobs queued, from {} in {:.1f} s; the coordinator holds {}\n", full.load.unfinished_jobs, found,
               ms_since(start) / 1e3, format_bytes(Member{full.coordinator_pid}.private_bytes()));

    const double status_ms = median_ms(cluster, {"status"});
    const double submit_ms = median_ms(cluster, {"submit", Cluster::circuit, setting.witness});
    median_ms(cluster, {"jobs"});

    const auto accepted = client.status().load.unfinished_jobs;
    start = Clock::now();
    cluster.signal(full.coordinator_pid, SIGKILL);
    protocol::Status back = client.status();
    while (back.coordinator_pid == full.coordinator_pid) back = client.status();
    fmt::print("a killed coordinator's successor answers after {:.0f} ms, with {} of {} jobs unfinished\n",
               ms_since(start), back.load.unfinished_jobs, accepted);

    constexpr double target_ms = 50;
    return status_ms < target_ms && submit_ms < target_ms &&
           back.load.unfinished_jobs + back.load.proved_jobs >= accepted;
}

}  // namespace millrace::soak

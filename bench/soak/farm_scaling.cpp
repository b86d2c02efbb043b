#include <sched.h>

#include <algorithm>

#include "bench/soak/runs.hpp"
#include "tests/postgres/server.hpp"

namespace millrace::soak {
namespace {

void run_on(const cpu_set_t& cpus) {
    if (::sched_setaffinity(0, sizeof(cpus), &cpus) != 0) fail_with_errno(Fault::system, "choose", "a CPU");
}

/// From the first submission to the last result.
double proofs_per_second(client::Client& client, const client::Input& witness, std::size_t count) {
    const auto start = Clock::now();
    std::vector<std::string> jobs(count);
    for (std::string& job : jobs) job = client.submit(Cluster::circuit, {witness}, {});
    for (const std::string& job : jobs) client.await_job(job);
    return 1e3 * static_cast<double>(count) / ms_since(start);
}

}  // namespace

bool time_two_hosts(const Setting& setting, std::size_t jobs_each, std::size_t rounds) {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof(allowed), &allowed) != 0 || CPU_COUNT(&allowed) < 2)
        fail(Fault::job, "this run takes two CPUs");
    const testing::PostgresServer server;
    std::array<std::optional<Cluster>, 2> hosts;
    for (std::size_t index = 0, cpu = 0; index < hosts.size(); ++index, ++cpu) {
        while (!CPU_ISSET(cpu, &allowed)) ++cpu;
        cpu_set_t one{};
        CPU_SET(cpu, &one);
        run_on(one);
        hosts[index].emplace(setting.for_host(index), fmt::format("store: {}\n", server.url()));
    }
    run_on(allowed);

    const client::Input witness = client::Input::open(setting.witness);
    std::array clients{hosts[0]->connect(), hosts[1]->connect()};
    proofs_per_second(clients[0], witness, jobs_each);  // Workers build their tables meanwhile.
    std::vector<double> ratios;
    for (std::size_t round = 0; round < rounds; ++round) {
        client::Client &working = clients[round % 2], &resting = clients[1 - round % 2];
        resting.drain({});
        const double one = proofs_per_second(working, witness, jobs_each);
        resting.drain({.resume = true});
        const double two = proofs_per_second(working, witness, 2 * jobs_each);
        ratios.push_back(two / one);
        fmt::print("one host {:.2f} proofs a second, two {:.2f}: {:.2f} times\n", one, two, ratios.back());
        std::fflush(stdout);
    }
    std::sort(ratios.begin(), ratios.end());
    constexpr double target = 1.8;
    return !ratios.empty() && ratios[(ratios.size() - 1) / 2] >= target;
}

}  // namespace millrace::soak

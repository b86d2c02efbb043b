#include <poll.h>

#include <atomic>
#include <set>

#include "bench/soak/runs.hpp"
#include "common/circuit/proof_bytes.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/verifier/verifier.hpp"
#include "tests/postgres/relay.hpp"

namespace millrace::soak {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t host_count = 3, farm_clients = 18;
/// The cut outlasts the lease, and the silence after which a host gives a connection up.
constexpr std::chrono::seconds farm_lease = 5s, cut_length = 20s, database_absence = 3s;

std::size_t partitions_of(std::size_t number) { return number % 10 == 0 ? 3 : 1; }

/// Each submits a job at one host, and waits for it at the next. One whose host fails turns to another.
class FarmClients {
public:
    FarmClients(const Setting& setting, std::size_t jobs)
        : folder_(setting.folder), witness_(client::Input::open(setting.witness)), outcomes_(jobs) {
        for (std::size_t index = 0; index < farm_clients; ++index)
            threads_.emplace_back([this, index](const std::stop_token& stop) { work(index, stop); });
    }

    struct Outcome {
        std::string job;
        protocol::JobResult result;
    };

    /// Lets the clients begin that many jobs in all, and waits for so many to end.
    void run(std::size_t allowed, std::size_t ended) {
        allowed_ = allowed;
        auto progress_at = Clock::now();
        for (std::size_t seen = 0; seen < ended; std::this_thread::sleep_for(1ms)) {
            if (const std::size_t now = ended_; std::exchange(seen, now) != now) progress_at = Clock::now();
            if (Clock::now() - progress_at > 1min) fail(Fault::job, "no job has ended for a minute, after {}", seen);
        }
    }
    [[nodiscard]] std::size_t ended() const { return ended_; }
    /// Once all have ended.
    [[nodiscard]] const std::vector<Outcome>& outcomes() const { return outcomes_; }

private:
    void work(std::size_t host, const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            std::size_t number = taken_;
            if (number >= allowed_ || !taken_.compare_exchange_strong(number, number + 1)) {
                std::this_thread::sleep_for(2ms);
                continue;
            }
            while (!stop.stop_requested() && !attempt(number, host, stop)) ++host;
            ++ended_;
        }
    }

    /// False if it is worth another try.
    bool attempt(std::size_t number, std::size_t host, const std::stop_token& stop) {
        const auto wait = [&stop](int descriptor, client::Timeout) {
            for (pollfd entry{descriptor, POLLIN, 0}; descriptor >= 0 && !stop.stop_requested();) {
                if (::poll(&entry, 1, 100) != 0) return true;
            }
            throw client::ClusterAway("the host is gone");
        };
        const auto at = [&](std::size_t index) {
            return client::Client(protocol::Address(folder_ / std::to_string(index % host_count)), {.wait = wait});
        };
        Outcome& outcome = outcomes_[number];
        try {
            const std::string job = at(host).submit(Cluster::circuit, std::vector(partitions_of(number), witness_),
                                                    {.idempotency_key = std::to_string(number)});
            if (outcome.job.empty()) outcome.job = job;
            outcome.result = at(host + 1).await_job(job);
        } catch (const client::ClusterAway&) {
            return false;
        } catch (const protocol::Refusal& refusal) {
            if (refusal.reason() == protocol::Reason::store_away) return false;
            fmt::print("job {}: {}\n", number, refusal.what());
        }
        return true;
    }

    std::filesystem::path folder_;
    client::Input witness_;
    std::vector<Outcome> outcomes_;
    std::atomic<std::size_t> allowed_ = 0, taken_ = 0, ended_ = 0;
    std::vector<std::jthread> threads_;
};

using Hosts = std::array<std::optional<Cluster>, host_count>;

/// Returns as soon as the host has claims in hand, and says how many.
std::uint64_t await_claims(const Cluster& host) {
    client::Client client = host.connect();
    for (const auto start = Clock::now(); Clock::now() - start < 1min;) {
        if (const std::uint64_t claims = client.status().load.unfinished_jobs; claims > 0) return claims;
    }
    fail(Fault::job, "a host has claimed nothing for a minute");
}

bool results_are_right(const Setting& setting, const Hosts& hosts, const std::vector<FarmClients::Outcome>& outcomes) {
    const PreparedVerifyingKey<Bn254> key(read_proving_key<Bn254>(MappedFile(setting.key)).verifying_key);
    const auto same_bytes = [](const auto& left, const auto& right) { return left.bytes == right.bytes; };
    std::set<std::vector<std::uint8_t>> valid;
    std::size_t partitions = 0, agreed = 0, listed = 0;
    for (std::size_t number = 0; number < outcomes.size(); ++number) {
        partitions += partitions_of(number);
        const auto& first = outcomes[number].result.proofs;
        if (first.size() != partitions_of(number)) continue;
        for (const protocol::PartitionProof& proof : first) {
            if (key.verify(ProofBytes{proof.curve, proof.bytes}.as<Bn254>(), proof.publics)) valid.insert(proof.bytes);
        }
        agreed += std::all_of(hosts.begin(), hosts.end(),
                              [&](const auto& host) {
                                  const auto again = host->connect().await_job(outcomes[number].job).proofs;
                                  return std::equal(first.begin(), first.end(), again.begin(), again.end(), same_bytes);
                              })
                      ? 1
                      : 0;
    }
    client::Client client = hosts[0]->connect();
    protocol::ListJobs request{.with_finished = true, .limit = protocol::max_listed_jobs};
    for (auto page = client.list_jobs(request); !page.empty(); page = client.list_jobs(request)) {
        listed += page.size();
        request.before = page.back().job;
    }
    fmt::print("{} jobs submitted, {} listed, {} with the same bytes at every host; {} distinct valid proofs of {}\n",
               outcomes.size(), listed, agreed, valid.size(), partitions);
    return listed == outcomes.size() && agreed == outcomes.size() && valid.size() == partitions;
}

}  // namespace

bool prove_through_farm_faults(const Setting& setting, std::size_t jobs) {
    testing::PostgresServer server;
    testing::Relay relay(server);
    Hosts hosts;
    const auto start_host = [&](std::size_t index) {
        hosts.at(index).emplace(setting.for_host(index),
                                fmt::format("store: {}\nclaim_timeout_seconds: {}\n",
                                            index == 1 ? relay.url() : server.url(), farm_lease.count()));
    };
    for (std::size_t index = 0; index < host_count; ++index) start_host(index);
    FarmClients clients(setting, jobs);
    const auto note = [&, start = Clock::now()](const std::string& what) {
        fmt::print("{:>5} jobs, {:>3.0f} s: {}\n", clients.ended(), ms_since(start) / 1e3, what);
        std::fflush(stdout);
    };

    // The clients are held back so that there is work left for each fault.
    clients.run(jobs * 4 / 10, jobs / 10);
    note(fmt::format("host 0 is killed, with {} claims", await_claims(*hosts[0])));
    hosts[0].reset();
    clients.run(jobs * 4 / 10, jobs * 3 / 10);
    clients.run(jobs * 7 / 10, jobs * 4 / 10);
    note("host 0 starts again");
    start_host(0);

    const std::uint64_t claims = await_claims(*hosts[1]);
    relay.set_cut(true);
    note(fmt::format("host 1 is cut off, with {} claims", claims));
    std::this_thread::sleep_for(cut_length);
    relay.set_cut(false);
    note("host 1 is back");

    clients.run(jobs, jobs * 8 / 10);
    server.crash();
    note("the database has crashed");
    std::this_thread::sleep_for(database_absence);
    server.start();
    note("the database is back");
    clients.run(jobs, jobs);
    note("done");
    return results_are_right(setting, hosts, clients.outcomes());
}

}  // namespace millrace::soak

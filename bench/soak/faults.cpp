#include <atomic>
#include <future>
#include <set>
#include <thread>

#include "bench/soak/runs.hpp"
#include "bench/soak/saboteur.hpp"
#include "common/base/units.hpp"
#include "common/circuit/proof_bytes.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/verifier/verifier.hpp"

namespace millrace::soak {
namespace {

using namespace std::chrono_literals;

/// The first and the last rounds have no faults, so that workers live long enough to show a leak. In the first half of
/// the others the coordinator is never killed, for the same reason.
constexpr std::size_t rounds = 10, calm_rounds_at_each_end = 2, stormy_rounds = rounds - 2 * calm_rounds_at_each_end;
/// Before the rounds: enough to fill the coordinator's timeline of 8 MiB, and SQLite's cache.
constexpr std::size_t warm_up_jobs = 5000;
constexpr std::size_t client_count = 4, jobs_per_batch = 5;

/// Clients that submit jobs as far as they are allowed to, and check each result.
class Clients {
public:
    Clients(const Cluster& cluster, const Setting& setting)
        : cluster_(cluster),
          witness_(client::Input::open(setting.witness)),
          key_(read_proving_key<Bn254>(MappedFile(setting.key)).verifying_key) {
        for (std::size_t index = 0; index < client_count; ++index)
            threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }

    void allow(std::size_t jobs) {
        const std::lock_guard lock(mutex_);
        allowed_ = jobs;
    }
    [[nodiscard]] std::size_t ended() const { return ended_; }

    /// Also against the cluster's own list, where a job that was stored twice would show.
    bool all_are_right(std::size_t jobs) {
        client::Client client = cluster_.connect();
        std::size_t listed = 0, proved = 0;
        protocol::ListJobs request{.with_finished = true, .limit = protocol::max_listed_jobs};
        for (auto page = client.list_jobs(request); !page.empty(); page = client.list_jobs(request)) {
            listed += page.size();
            for (const protocol::JobSummary& job : page) proved += job.state == "proved" ? 1 : 0;
            request.before = page.back().job;
        }
        const std::lock_guard lock(mutex_);
        fmt::print("{} jobs submitted, {} listed, {} proved, {} errors; {} distinct proofs verified\n", jobs, listed,
                   proved, errors_.load(), proofs_.size());
        return errors_ == 0 && listed == jobs && proved == jobs;
    }

private:
    std::optional<std::size_t> take_number() {
        const std::lock_guard lock(mutex_);
        return taken_ < allowed_ ? std::optional(taken_++) : std::nullopt;
    }

    void check(const protocol::JobResult& result, std::size_t partitions) {
        if (result.proofs.size() != partitions)
            fail(Fault::job, "{} proofs for {} partitions", result.proofs.size(), partitions);
        for (const protocol::PartitionProof& proof : result.proofs) {
            if (!key_.verify(ProofBytes{proof.curve, proof.bytes}.as<Bn254>(), proof.publics))
                fail(Fault::job, "an invalid proof");
            const std::lock_guard lock(mutex_);
            if (!proofs_.insert(proof.bytes).second) fail(Fault::job, "another partition's proof");
        }
    }

    void note_error(const std::string& subject, const Error& error) {
        fmt::print("{}: {}\n", subject, error.what());
        ++errors_;
    }

    void work(const std::stop_token& stop) {
        client::Client client = cluster_.connect();
        while (!stop.stop_requested()) {
            std::map<std::string, std::size_t> batch;
            for (std::optional<std::size_t> number; batch.size() < jobs_per_batch && (number = take_number());) {
                const std::vector<client::Input> witnesses(*number % 10 == 0 ? 3 : 1, witness_);
                client::SubmitOptions options;
                if (*number % 3 == 0) options.idempotency_key = std::to_string(*number);
                try {
                    batch[client.submit(Cluster::circuit, witnesses, options)] = witnesses.size();
                } catch (const Error& error) {
                    note_error("submit", error);
                    ++ended_;
                }
            }
            for (const auto& [job, partitions] : batch) {
                try {
                    check(client.await_job(job), partitions);
                } catch (const Error& error) {
                    note_error(job, error);
                }
                ++ended_;
            }
            if (batch.empty()) std::this_thread::sleep_for(2ms);
        }
    }

    const Cluster& cluster_;
    client::Input witness_;
    PreparedVerifyingKey<Bn254> key_;
    std::atomic<std::size_t> ended_ = 0, errors_ = 0;
    std::mutex mutex_;
    std::size_t allowed_ = 0, taken_ = 0;
    std::set<std::vector<std::uint8_t>> proofs_;
    std::vector<std::jthread> threads_;
};

/// What each role holds at rest, against what it held after the warm-up.
class Footprints {
public:
    void sample(const Cluster& cluster) {
        constexpr std::uint64_t slack_bytes = 4 * mebibyte, slack_descriptors = 8;
        std::map<std::string, Footprint> now;
        for (const Member& member : cluster.members()) {
            Footprint& most = now[member.role];
            most = {std::max(most.bytes, member.private_bytes()), std::max(most.descriptors, member.descriptors())};
        }
        for (const auto& [role, footprint] : now) {
            const Footprint& first = first_.try_emplace(role, footprint).first->second;
            const bool grew = footprint.bytes > first.bytes + slack_bytes ||
                              footprint.descriptors > first.descriptors + slack_descriptors;
            fmt::print("  {} {}, {} open{}", role.substr(role.find('-') + 1), format_bytes(footprint.bytes),
                       footprint.descriptors, grew ? " (GREW)" : "");
            are_flat_ = are_flat_ && !grew;
        }
        fmt::print("\n");
        std::fflush(stdout);
    }

    [[nodiscard]] bool are_flat() const { return are_flat_; }

private:
    struct Footprint {
        std::uint64_t bytes = 0, descriptors = 0;
    };
    std::map<std::string, Footprint> first_;
    bool are_flat_ = true;
};

void await_ended(const Clients& clients, std::size_t jobs, Saboteur& saboteur) {
    auto progress_at = Clock::now();
    for (std::size_t seen = 0; seen < jobs; std::this_thread::sleep_for(1ms)) {
        saboteur.tend();
        if (const std::size_t ended = clients.ended(); std::exchange(seen, ended) != ended) progress_at = Clock::now();
        if (Clock::now() - progress_at < 1min) continue;
        fmt::print(stderr, "error: no job has ended for a minute, after {}\n", seen);
        std::fflush(stdout);
        std::_Exit(1);  // The clients would wait for ever. The cluster ends with this process.
    }
}

std::size_t count_files(const std::filesystem::path& folder) {
    std::size_t files = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        files += entry.is_directory() ? 0 : 1;
    return files;
}

}  // namespace

bool prove_through_faults(const Setting& setting, std::size_t jobs, std::size_t faults, std::uint64_t seed) {
    const auto start = Clock::now();
    Cluster cluster(setting, fmt::format("stall_timeout_seconds: {}\n", stall_timeout.count()));
    Clients clients(cluster, setting);
    Saboteur saboteur(cluster, seed);
    Footprints footprints;
    const auto finish_jobs = [&](std::size_t count) {
        clients.allow(count);
        await_ended(clients, count, saboteur);
        while (saboteur.tend()) std::this_thread::sleep_for(10ms);
        cluster.await_workers();
        fmt::print("{:>6} jobs, {:>4.0f} s:", count, ms_since(start) / 1e3);
        footprints.sample(cluster);
    };
    finish_jobs(warm_up_jobs);
    for (std::size_t round = 0; round < rounds; ++round) {
        const std::size_t first = warm_up_jobs + jobs * round / rounds,
                          last = warm_up_jobs + jobs * (round + 1) / rounds;
        const std::size_t storm = round - calm_rounds_at_each_end;
        const std::size_t strikes =
            storm < stormy_rounds ? faults * (storm + 1) / stormy_rounds - faults * storm / stormy_rounds : 0;
        for (std::size_t strike = 0; strike < strikes; ++strike) {
            // Strikes are spread over the round's jobs, and the clients stay just far enough ahead to be busy.
            const std::size_t due = first + (last - first) * strike / strikes;
            clients.allow(std::min(last, due + 3 * client_count * jobs_per_batch));
            await_ended(clients, due, saboteur);
            while (!saboteur.strike(storm >= stormy_rounds / 2)) saboteur.tend();
        }
        finish_jobs(last);
    }
    saboteur.print_tally();
    const bool jobs_are_right = clients.all_are_right(warm_up_jobs + jobs);
    const std::size_t inputs = count_files(setting.folder / "state/inputs");
    const std::uint64_t leased = cluster.connect().status().load.leased_segments;
    fmt::print("{} input files left, {} segments leased\n", inputs, leased);
    return jobs_are_right && footprints.are_flat() && inputs == 0 && leased == 0;
}

}  // namespace millrace::soak

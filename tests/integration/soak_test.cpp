// Good jobs among bad ones, on a host with low limits where something is always going wrong.
#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <future>
#include <random>

#include "client/client.hpp"
#include "common/formats/blinding.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using namespace std::chrono_literals;
using client::Client;
using protocol::Role;

class Soak : public Programs {
protected:
    /// Root is not bound by a limit on processes, so its cluster gets a user of its own.
    void start_cluster() {
        fs::create_directory(scratch_ / "bin");
        for (const char* name :
             {"millrace", "millrace-coordinator", "millrace-synth", "millrace-gpu", "millrace-gateway"})
            fs::copy_file(bin_ / name, scratch_ / "bin" / name);
        fs::permissions(scratch_.path(), fs::perms(0755));
        fs::permissions(scratch_ / "config.yaml", fs::perms(0644));
        fs::create_directory(cluster_);
        Words command{"prlimit", "--nofile=128", scratch_ / "bin/millrace", "up"};
        if (::geteuid() == 0) {
            constexpr uid_t user = 64'123;
            ASSERT_EQ(::chown(cluster_.c_str(), user, user), 0);
            command.insert(command.begin(),
                           {"setpriv", "--reuid=64123", "--regid=64123", "--clear-groups", "--pdeathsig=keep"});
        }
        environment_.push_back("MILLRACE_DIR=" + cluster_.string());
        up_ = std::make_unique<Process>("/usr/bin/env", command, environment_);
        ASSERT_TRUE(eventually([&] { return succeeded(run({"status"})); }));
    }

    /// Wrong on the first run for an input, if that asks for it.
    [[nodiscard]] fs::path write_flaky_program() const {
        fs::copy_file(tiny_.witness, scratch_ / "right.wtns");
        fs::copy_file(data_path("bad/unsatisfied.wtns"), scratch_ / "wrong.wtns");
        fs::create_directory(scratch_ / "seen");
        write_file(scratch_ / "flaky", fmt::format(R"(#!/bin/sh
set -e
cd '{}'
mark=seen/$(tr -dc 0-9 <"$1")
if [ -e "$mark" ]; then cat right.wtns; else : >"$mark"; cat wrong.wtns; fi >"$2"
)",
                                                   scratch_.path().string()));
        for (const char* name : {"right.wtns", "wrong.wtns", "flaky", "seen"})
            fs::permissions(scratch_ / name, fs::perms::all);
        return scratch_ / "flaky";
    }

    [[nodiscard]] Client connect() const { return {protocol::Address(cluster_), {}}; }

    /// With r = s = 0, so that a job has one right result. A refusal is not a loss, and is tried again.
    [[nodiscard]] std::string submit_until_accepted(const std::string& circuit, const fs::path& input,
                                                    const std::string& key) const {
        std::string job;
        EXPECT_TRUE(eventually([&] {
            try {
                job = connect().submit(circuit, {client::Input::open(input)},
                                       {.idempotency_key = key, .blindings = {{Blinding::Kind::given}}});
            } catch (const Error&) {
                std::this_thread::sleep_for(50ms);
            }
            return !job.empty();
        }));
        return job;
    }

    /// The proof, or why the job failed.
    [[nodiscard]] std::string outcome_of(const std::string& job) const {
        for (;;) {
            try {
                const auto bytes = connect().await_job(job).proofs.at(0).bytes;
                return {bytes.begin(), bytes.end()};
            } catch (const client::ClusterAway&) {
                continue;
            } catch (const Error& error) {
                return error.what();
            }
        }
    }

    void limit_for_a_while(pid_t pid, __rlimit_resource resource, rlim_t limit) const {
        std::vector<pid_t> family = children_of(pid);
        family.push_back(pid);
        rlimit usual{};
        if (::prlimit(pid, resource, nullptr, &usual) != 0) return;
        const rlimit low{limit, usual.rlim_max};
        for (const pid_t each : family) ::prlimit(each, resource, &low, nullptr);
        std::this_thread::sleep_for(500ms);
        for (const pid_t each : children_of(pid)) ::prlimit(each, resource, &usual, nullptr);
        ::prlimit(pid, resource, &usual, nullptr);
    }

    void do_harm(unsigned turn, std::mt19937& random) const {
        const protocol::Status now = status();
        if (now.workers.empty()) return;
        const pid_t worker = now.workers[random() % now.workers.size()].pid;
        switch (turn % 8) {
            case 0:
                for (const auto& each : now.workers) {
                    if (each.role == Role::synth) limit_for_a_while(each.pid, RLIMIT_NPROC, 1);
                }
                return;
            case 1:
                return void(::kill(worker, SIGKILL));
            case 2:
                return void(::kill(now.coordinator_pid, SIGKILL));
            case 3:
                return limit_for_a_while(worker, RLIMIT_AS, 0);
            case 4: {
                std::deque<Client> idle;
                while (idle.size() < 110) idle.emplace_back(protocol::Address(cluster_), client::Hooks{});
                return std::this_thread::sleep_for(1s);
            }
            case 5:
                return write_file(scratch_ / "first.zkey", "rebuilt");
            case 6:
                for (const pid_t child : children_of(worker)) ::kill(child, SIGKILL);
                return;
            default:
                ::kill(worker, SIGSTOP);
        }
    }
};

/// MILLRACE_SOAK_JOBS asks for a longer run.
TEST_F(Soak, LosesAndFailsNoGoodJob) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    GTEST_SKIP() << "a sanitizer cannot work under these limits";
#endif
    const char* wanted = std::getenv("MILLRACE_SOAK_JOBS");
    const unsigned jobs = wanted != nullptr ? std::stoul(wanted) : 400;
    // The budget holds only one of the two generated keys.
    configure(
        "synth_workers: 2\nthreads: 1\nmemory_budget: 12 MiB\nsegment_size: 512 KiB\nstall_timeout_seconds: "
        "2\ntimeline: false\n");
    start_cluster();
    const Case large = Case::generated(scratch_ / "large"), logging = Case::edge("assert_log_bn");
    fs::copy_file(large.key, scratch_ / "first.zkey");
    write_file(scratch_ / "bad.json", R"({"a": 200, "sq": 40000})");
    for (const Words& add : {Words{"first", scratch_ / "first.zkey"},
                             {"second", large.key},
                             {"wasm", logging.key, "--wasm", data_path("edge/assert_log_bn/circuit.wasm")},
                             {"flaky", tiny_.key, "--witness-program", write_flaky_program()}}) {
        Words words{"circuit", "add"};
        words.insert(words.end(), add.begin(), add.end());
        ASSERT_TRUE(succeeded(run(words)));
    }
    const auto circuits = status().circuits;
    ASSERT_TRUE(
        std::any_of(circuits.begin(), circuits.end(), [](const auto& each) { return each.state == "evicted"; }));

    // What each kind of job gives while nothing goes wrong. The flaky program's inputs are made for each job.
    const std::vector<std::pair<std::string, fs::path>> kinds{{"first", large.witness},
                                                              {"second", large.witness},
                                                              {"wasm", data_path("edge/assert_log_bn/input.json")},
                                                              {"wasm", scratch_ / "bad.json"},
                                                              {"flaky", data_path("bad/unsatisfied.wtns")},
                                                              {"flaky", tiny_.witness}};
    std::vector<std::string> outcomes;
    outcomes.reserve(kinds.size());
    for (const auto& [circuit, input] : kinds)
        outcomes.push_back(outcome_of(submit_until_accepted(circuit, input, fmt::format("calm {}", outcomes.size()))));
    ASSERT_EQ(status().load.proved_jobs, 4U);
    constexpr std::array<std::size_t, 12> mix{0, 2, 5, 2, 5, 3, 1, 2, 5, 2, 5, 4};

    std::atomic<unsigned> next = 0, good = 0;
    const auto submit_and_check = [&] {
        while (good < jobs && !HasFailure()) {
            std::vector<std::pair<std::string, std::size_t>> batch;
            while (batch.size() < 20) {
                const unsigned number = next++;
                const std::size_t kind = mix.at(number % mix.size());
                const fs::path own_input = scratch_ / fmt::format("{}.json", number);
                if (kind == 5) write_file(own_input, fmt::format(R"({{"number": {}}})", number));
                batch.emplace_back(submit_until_accepted(kinds[kind].first, kind == 5 ? own_input : kinds[kind].second,
                                                         std::to_string(number)),
                                   kind);
            }
            for (const auto& [job, kind] : batch) {
                EXPECT_EQ(outcome_of(job), outcomes[kind]) << job;
                good += kind == 3 || kind == 4 ? 0 : 1;
            }
        }
    };
    std::vector<std::future<void>> users(6);
    for (auto& user : users) user = std::async(std::launch::async, submit_and_check);

    std::mt19937 random(1);
    unsigned harms = 0;
    for (auto& user : users) {
        while (user.wait_for(700ms) != std::future_status::ready) {
            try {
                do_harm(harms++, random);
            } catch (const Error&) {
                // The coordinator is still restarting, or has no room for another client.
            }
        }
        user.get();
    }
    fmt::print("{} good jobs of {}, through {} faults\n", good.load(), next.load(), harms);
    EXPECT_TRUE(eventually([&] { return status().load.unfinished_jobs == 0; }));
    for (const auto& device : status().devices) EXPECT_EQ(device.recent_faults, 0U);
}

}  // namespace
}  // namespace millrace::testing

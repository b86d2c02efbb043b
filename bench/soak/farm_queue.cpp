// The shared queue with no proving behind it.
#include <algorithm>
#include <atomic>
#include <list>
#include <thread>

#include "bench/soak/runs.hpp"
#include "common/os/shared_memory.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/shared_queue.hpp"
#include "tests/coordinator/ask.hpp"
#include "tests/postgres/server.hpp"

namespace millrace::soak {
namespace {

using namespace store;
using namespace std::chrono_literals;

constexpr std::size_t claimant_count = 50;
constexpr const char* queue_content = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";

/// A host that proves in no time. It submits a job for each that it ends, so the backlog stays as it is.
class IdealHost {
public:
    IdealHost(const std::string& url, protocol::Epoch epoch, const std::filesystem::path& input)
        : name_(std::to_string(epoch)),
          queue_(open_postgres_queue({.url = url, .epoch = epoch, .lease = 30s}, run_at_once)) {
        GivenInputs inputs{queue_content};
        inputs.files.emplace_back(input);
        job_ = {.circuit_name = Cluster::circuit,
                .content_sha256 = queue_content,
                .input_names = {"witness.wtns"},
                .inputs = std::make_shared<GivenInputs>(std::move(inputs))};
    }

    void submit() { ask<Admitted>(queue_, &JobStore::add_job, job_); }

    /// One partition to a claim and to a delivery, which is the costliest way.
    void take_turn() {
        const Claim claim =
            ask<std::vector<Claim>>(queue_, &SharedQueue::claim, ClaimRequest{{{queue_content}}, 1}).at(0);
        if (Clock::now() - heartbeat_at_ >= 1s) {
            heartbeat_at_ += (Clock::now() - heartbeat_at_) / 1s * 1s;
            ask<HeartbeatAnswer>(queue_, &SharedQueue::heartbeat,
                                 Heartbeat{{name_, name_, "", "serving"}, {queue_content}, {claim.id}});
        }
        ask<protocol::SharedDescriptor>(queue_, &SharedQueue::fetch_input, claim,
                                        [] { return create_memory_file("input"); });
        const protocol::JobResult result{.proofs = {{.bytes = std::vector<std::uint8_t>(256), .publics = {Scalar{}}}},
                                         .timings = {{"synthesis", 1}, {"msm", 2}, {"verify", 1}},
                                         .partitions = {{}}};
        const std::vector<Delivery> deliveries{{.claim = claim.id, .ending = {.outcome = result}}};
        if (!ask<std::vector<ClaimId>>(queue_, &SharedQueue::deliver, deliveries).empty())
            fail(Fault::job, "a delivery was fenced");
        submit();
    }

private:
    std::string name_;
    std::unique_ptr<SharedQueue> queue_;
    StoredJob job_;
    Clock::time_point heartbeat_at_;
};

/// Submitting them one by one would take minutes.
void copy_first_job(Database& database, std::size_t backlog) {
    database.script(fmt::format(
        R"(INSERT INTO jobs ("user", circuit_name, priority, submitted_ms, idempotency_key, content_sha256, partitions)
               SELECT "user", circuit_name, priority, submitted_ms, sha256(int8send(copy)), content_sha256, partitions
               FROM jobs, generate_series(2::bigint, {}) AS copy;
           INSERT INTO queue (job, number, content, "user", rank, input_name, input_bytes, r_and_s)
               SELECT id, number, content, queue."user", rank, input_name, input_bytes, r_and_s
               FROM queue, jobs WHERE id > job;
           INSERT INTO inputs SELECT id, number, chunk, frame FROM inputs, jobs WHERE id > job)",
        backlog));
}

}  // namespace

bool time_shared_queue(const std::filesystem::path& input, std::size_t backlog, std::size_t seconds) {
    constexpr std::size_t window_s = 10, target_per_s = 500;
    const testing::PostgresServer server;
    std::list<IdealHost> hosts;
    while (hosts.size() < claimant_count) hosts.emplace_back(server.url(), hosts.size() + 1, input);
    hosts.front().submit();
    postgres::Connection database(server.url(), 10min);
    copy_first_job(database, backlog);

    std::atomic<std::size_t> turns = 0, errors = 0;
    std::vector<std::jthread> threads;
    for (IdealHost& host : hosts) {
        threads.emplace_back([&](const std::stop_token& stop) {
            try {
                for (; !stop.stop_requested(); ++turns) host.take_turn();
            } catch (const std::exception& error) {
                fmt::print("{}\n", error.what());
                ++errors;
            }
        });
    }
    double slowest = std::numeric_limits<double>::max();
    for (std::size_t elapsed_s = window_s; elapsed_s <= std::max(seconds, window_s); elapsed_s += window_s) {
        const auto start = Clock::now();
        const std::size_t before = turns;
        std::this_thread::sleep_for(std::chrono::seconds(window_s));
        const double rate = 1e3 * static_cast<double>(turns - before) / ms_since(start);
        slowest = std::min(slowest, rate);
        fmt::print("{:>4} s: {:.0f} partitions a second\n", elapsed_s, rate);
        std::fflush(stdout);
    }
    for (std::jthread& thread : threads) thread.request_stop();
    threads.clear();
    const std::size_t proved = database.number("SELECT count(*) FROM jobs WHERE ended_ms IS NOT NULL"),
                      queued = database.number("SELECT count(*) FROM queue");
    fmt::print("{} delivered, {} jobs proved, {} queued\n", turns.load(), proved, queued);
    return errors == 0 && proved == turns && queued == backlog && slowest >= target_per_s;
}

}  // namespace millrace::soak

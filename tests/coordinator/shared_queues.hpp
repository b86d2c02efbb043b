#pragma once

#include <gmock/gmock.h>

#include "common/os/shared_memory.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/shared_queue.hpp"
#include "tests/coordinator/ask.hpp"
#include "tests/postgres/server.hpp"
#include "tests/support/files.hpp"

namespace millrace::store {

using Host = std::unique_ptr<SharedQueue>;

/// A server, and two hosts that connect on their first call.
class SharedQueues : public ::testing::Test {
protected:
    void SetUp() override {
        if (testing::PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
        server_.emplace();
        a_ = join({.epoch = 1});
        b_ = join({.epoch = 2});
    }

    /// Leases end only when a test says so.
    Host join(QueueSettings settings) {
        settings.url = server_->url();
        if (settings.lease == std::chrono::milliseconds(0)) settings.lease = std::chrono::hours(1);
        return open_postgres_queue(settings, run_at_once);
    }

    postgres::Connection sql() { return {server_->url(), std::chrono::seconds(60)}; }

    JobId add(std::size_t partitions, StoredJob job = {}, const std::string& content = "x",
              const std::string& input = "input") {
        GivenInputs inputs{content};
        for (std::size_t index = 0; index < partitions; ++index) {
            inputs.files.push_back(testing::file_with(input));
            inputs.blindings.push_back({Blinding::Kind::given, Scalar{index}, Scalar{7}});
        }
        job.input_names.resize(partitions, "witness");
        job.inputs = std::make_shared<GivenInputs>(std::move(inputs));
        return ask<Admitted>(a_, &JobStore::add_job, job).id;
    }

    static std::vector<Claim> claim(Host& host, const ClaimRequest& demand = {{{"x"}}, 1}) {
        return ask<std::vector<Claim>>(host, &SharedQueue::claim, demand);
    }
    static std::string fetch(Host& host, const Claim& claim) {
        const auto file = ask<protocol::SharedDescriptor>(host, &SharedQueue::fetch_input, claim,
                                                          [] { return create_memory_file("input"); });
        return testing::content_of(MappedFile(file->duplicate(), "input"));
    }
    static bool deliver(Host& host, const Claim& claim, const protocol::JobOutcome& outcome,
                        Delivery::Kind kind = Delivery::Kind::ended) {
        return ask<std::vector<ClaimId>>(host, &SharedQueue::deliver,
                                         std::vector<Delivery>{{claim.id, kind, {outcome, "log;", 9}}})
            .empty();
    }
    static protocol::JobResult proof(std::uint8_t byte) {
        return {.proofs = {{.bytes = {byte}}}, .timings = {{"msm", 2}}, .partitions = {{}}};
    }
    static HeartbeatAnswer heartbeat(Host& host, const std::string& id, const std::vector<ClaimId>& held = {}) {
        return ask<HeartbeatAnswer>(host, &SharedQueue::heartbeat,
                                    Heartbeat{{.id = id, .name = id, .state = "serving"}, {"x"}, held});
    }

    /// Ends every lease, and has a third host notice.
    void let_leases_run_out() {
        sql().script("UPDATE queue SET lease_until = now() - interval '1 s'");
        Host sweeper = join({.epoch = 3, .lease = std::chrono::milliseconds(1)});
        heartbeat(sweeper, "sweeper");
    }

    std::optional<Ending> ending(JobId job) {
        return ask<std::optional<FoundJob>>(b_, &JobStore::find_job, job).value().ending;
    }
    std::vector<std::uint8_t> proofs_of(JobId job) {
        const Ending ended = ending(job).value();
        std::vector<std::uint8_t> bytes;
        for (const protocol::PartitionProof& each : std::get<protocol::JobResult>(ended.outcome).proofs)
            bytes.push_back(each.bytes.at(0));
        return bytes;
    }

    std::optional<testing::PostgresServer> server_;
    Host a_, b_;
};

}  // namespace millrace::store

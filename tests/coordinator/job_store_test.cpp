// What both databases must do alike.
#include <gmock/gmock.h>

#include "common/protocol/codec.hpp"
#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/shared_queue.hpp"
#include "coordinator/store/sqlite/sqlite_database.hpp"
#include "coordinator/store/sqlite/sqlite_store.hpp"
#include "tests/coordinator/ask.hpp"
#include "tests/postgres/server.hpp"
#include "tests/support/files.hpp"

namespace millrace::store {
namespace {

using namespace protocol;

constexpr std::uint64_t hour_ms = 3'600'000;

class JobStores : public ::testing::TestWithParam<std::string> {
protected:
    void SetUp() override {
        if (GetParam() == "PostgreSQL") {
            if (testing::PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
            server_.emplace();
        }
        open();
    }

    void open() {
        if (server_) {
            store_ = open_postgres_queue({.url = server_->url(), .epoch = 1}, run_at_once);
        } else {
            store_ = open_sqlite_store(scratch_ / "millrace.db", run_at_once);
        }
    }

    void reopen() {
        store_.reset();
        if (server_) {
            server_->crash();
            server_->start();
        }
        open();
    }

    Admitted add(UserId user, const std::optional<std::string>& key = {}, const std::string& circuit = "circuit") {
        GivenInputs inputs{"hash"};
        for (const char* content : {"one", "two"}) inputs.files.push_back(testing::file_with(content));
        return ask<Admitted>(store_, &JobStore::add_job,
                             StoredJob{.user = user,
                                       .circuit = 1,
                                       .circuit_name = circuit,
                                       .priority = Priority::high,
                                       .submitted_ms = 5,
                                       .deadline_ms = 77,
                                       .idempotency_key = key,
                                       .content_sha256 = "first",
                                       .input_names = {"a", ""},
                                       .inputs = std::make_shared<GivenInputs>(std::move(inputs))});
    }
    void end(JobId id, const protocol::JobOutcome& outcome, UnixMs ms) {
        const bool is_first = !find(id).value().ending;
        ask<Nothing>(store_, &JobStore::end_job, id, Ending{outcome, "log", ms});
        // A farm goes by its database's clock.
        if (server_ && is_first) sql()->run("UPDATE jobs SET ended_ms = ? WHERE id = ?", ms, id);
    }
    std::unique_ptr<Database> sql() {
        if (server_) return std::make_unique<postgres::Connection>(server_->url(), std::chrono::seconds(60));
        return std::make_unique<SqliteDatabase>(scratch_ / "millrace.db");
    }
    std::optional<FoundJob> find(JobId id) { return ask<std::optional<FoundJob>>(store_, &JobStore::find_job, id); }
    std::vector<JobId> list(const JobQuery& query) {
        std::vector<JobId> ids;
        for (const ListedJob& job : ask<std::vector<ListedJob>>(store_, &JobStore::list_jobs, query))
            ids.push_back(job.id);
        return ids;
    }

    testing::ScratchFolder scratch_;
    std::optional<testing::PostgresServer> server_;
    std::unique_ptr<JobStore> store_;
};

INSTANTIATE_TEST_SUITE_P(Both, JobStores, ::testing::Values("SQLite", "PostgreSQL"),
                         [](const auto& info) { return info.param; });

TEST_P(JobStores, KeepAJobsFirstEndingWhole) {
    const JobResult result{{{CurveId::bls12_381, {1}, {}}, {CurveId::bls12_381, {2}, {Scalar{3}}}},
                           {{"ntt", 0.1}},
                           7,
                           "cpu",
                           "CPU",
                           {{"GPU-a", {{"ntt", 1e-9}}, 3}, {"cpu", {}, 4}},
                           KeyFormat::params};
    const JobId id = add(1).id;
    end(id, result, 10);
    end(id, Failure{Fault::job, "too late"}, 20);
    reopen();
    EXPECT_THAT(list({.limit = 9}), ::testing::IsEmpty());
    const Ending ending = find(id).value().ending.value();
    EXPECT_EQ(encode(Reply{std::get<JobResult>(ending.outcome)}), encode(Reply{result}));
    EXPECT_EQ(ending.ended_ms, 10);
}

TEST_P(JobStores, KnowAKeyByItsUserUntilItsJobExpiresAndNeverReuseAnId) {
    const JobId first = add(1, "key").id, other = add(2, "key").id, unfinished = add(1).id, last = add(1).id;
    EXPECT_EQ(add(1, "key").id, first);
    EXPECT_NE(other, first);
    end(first, Failure{}, 10);
    end(last, Failure{}, 19);
    end(other, Failure{}, unix_now_ms());
    EXPECT_THAT(list({.limit = 9}), ::testing::ElementsAre(unfinished));
    EXPECT_THAT(list({.user = 1, .before = last, .with_finished = true, .limit = 9}),
                ::testing::ElementsAre(unfinished, first));
    EXPECT_EQ(ask<std::uint64_t>(store_, &JobStore::expire, hour_ms), 2U);
    reopen();
    EXPECT_TRUE(!find(first) && find(other) && find(unfinished));
    EXPECT_GT(add(1, "key").id, last);
}

TEST_P(JobStores, DoNotRepeatTheIdsOfJobsThatARestoreLost) {
    const JobId kept = add(1).id, lost = add(1).id;
    // As a backup from between the two would have it.
    sql()->run("DELETE FROM jobs WHERE id = ?", lost);
    sql()->run(server_ ? "SELECT setval('jobs_id_seq', ?)" : "UPDATE sqlite_sequence SET seq = ?", kept);
    if (server_) {
        // A failover, through which the host goes on running.
        server_->crash();
        server_->start();
    } else {
        reopen();
    }
    EXPECT_GT(add(1).id, lost);
    EXPECT_FALSE(find(lost));
}

TEST_P(JobStores, GiveOutNoResultThatWasDamaged) {
    const JobResult result{.proofs = {{CurveId::bn254, {1}, {Scalar{2}}}, {CurveId::bn254, {3}, {}}},
                           .partitions = {{}, {}}};
    for (const char* damage : {"UPDATE partitions SET proof = publics WHERE job = ? AND number = 0",
                               "UPDATE partitions SET publics = proof WHERE job = ? AND number = 0",
                               "UPDATE partitions SET number = 2 WHERE job = ? AND number = 0"}) {
        const JobId id = add(1).id;
        end(id, result, 10);
        sql()->run(damage, id);
        EXPECT_TRUE(testing::fails_with(Fault::system, "result was damaged", [&] { find(id); })) << damage;
    }
}

TEST_P(JobStores, KeepAnyBytesAsText) {
    const std::string text("'; DROP TABLE jobs; ?1 $1 \\x \xff\0z", 32);
    const UserId user = token_user | 5;
    const JobId id = add(user, text, text).id;
    end(id, Failure{Fault::memory, text, Reason::cancelled}, 10);
    reopen();
    const auto same = ask<std::optional<Admitted>>(store_, &JobStore::find_by_key, user, text).value();
    EXPECT_TRUE(same.id == id && !same.is_new && same.content_sha256 == "first");
    EXPECT_FALSE(ask<std::optional<Admitted>>(store_, &JobStore::find_by_key, user, text.substr(0, 31)));

    const JobSummary listed = ask<std::vector<ListedJob>>(store_, &JobStore::list_jobs,
                                                          JobQuery{.only = id, .with_finished = true, .limit = 9})
                                  .at(0)
                                  .summary;
    const JobSummary expected{
        "", user, text, Priority::high, "", 2, 0, 5, 77, 10, Failure{Fault::memory, text, Reason::cancelled}, 3};
    EXPECT_EQ(encode(Reply{JobList{{listed}}}), encode(Reply{JobList{{expected}}}));
    EXPECT_EQ(find(id).value().ending.value().log, "log");
}

}  // namespace
}  // namespace millrace::store

// What release 0.1.0 stored, on its own and in a farm, opens whole through the migrations.
#include <unistd.h>

#include <boost/json.hpp>
#include <fstream>

#include "coordinator/store/postgres/connection.hpp"
#include "coordinator/store/sqlite/sqlite_database.hpp"
#include "tests/integration/harness.hpp"
#include "tests/postgres/server.hpp"

namespace millrace::testing {
namespace {

class ReleasedStores : public Programs, public ::testing::WithParamInterface<std::string> {
protected:
    void SetUp() override {
        fs::create_directories(cluster_ / "state/circuits");
        fs::copy(stored_ / "state", cluster_ / "state", fs::copy_options::recursive);
        std::ifstream circuits(stored_ / "circuits.txt");
        for (std::string name, source; circuits >> name >> source;)
            fs::copy_file(data_path(source), cluster_ / "state/circuits" / name);

        std::string yaml = "keep_results: 36500d\n";
        if (GetParam() != "sqlite") {
            if (PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
            server_.emplace();
            const Words load{"-Xq", "-v", "ON_ERROR_STOP=1", "-f", stored_ / "farm.sql", server_->url()};
            ASSERT_TRUE(succeeded(Process(PostgresServer::programs() / "psql", load, {}).finish()));
            yaml += fmt::format("store: {}\n", server_->url());
        }
        if (GetParam() == "postgres_with_a_key") {
            write_file(scratch_ / "farm.key", std::string(64, 'a'));
            fs::permissions(scratch_ / "farm.key", fs::perms(0600));
            yaml += fmt::format("farm_key_file: {}\n", (scratch_ / "farm.key").string());
        }
        configure(yaml);
        // Root submitted them.
        if (::geteuid() != 0) sql()->run(R"(UPDATE jobs SET "user" = ?)", ::geteuid());
    }

    std::unique_ptr<store::Database> sql() {
        if (server_) return std::make_unique<store::postgres::Connection>(server_->url(), std::chrono::seconds(60));
        return std::make_unique<store::SqliteDatabase>(cluster_ / "state/millrace.db");
    }
    [[nodiscard]] std::string text_at(const char* pointer) const {
        return jobs_.at_pointer(pointer).as_string().c_str();
    }

    const fs::path stored_ = data_path("store/0.1.0") / (GetParam() == "sqlite" ? "sqlite" : "postgres");
    const boost::json::value jobs_ = boost::json::parse(read_file(stored_ / "jobs.json"));
    const Case circuit_ = Case::edge("pow2_exact_bn");
    std::optional<PostgresServer> server_;
};

INSTANTIATE_TEST_SUITE_P(Each, ReleasedStores, ::testing::Values("sqlite", "postgres", "postgres_with_a_key"),
                         [](const auto& info) { return info.param; });

TEST_P(ReleasedStores, OpenWhole) {
    up();
    ASSERT_TRUE(succeeded(result(text_at("/proved/job"))));
    EXPECT_EQ(boost::json::parse(read_file(proof_)), jobs_.at_pointer("/proved/proof"));
    EXPECT_TRUE(outputs_verify(circuit_));
    for (const char* queued : {"/queued/0", "/queued/1"}) {
        ASSERT_TRUE(succeeded(result(text_at(queued))));
        EXPECT_TRUE(outputs_verify(circuit_));
    }
    for (const char* commitment : {"/committed/job", "/queued_commitment"})
        EXPECT_EQ(run({"result", text_at(commitment)}).out, text_at("/committed/lines"));
    EXPECT_EQ(submit({"main", circuit_.witness, "--id", "kept"}), text_at("/proved/job"));
    EXPECT_TRUE(
        failed(run({"submit", "main", circuit_.witness, circuit_.witness, "--id", "kept"}), 1, "other content"));
}

/// Job 3 has the same key as job 1, which is the cluster's user's already. Job 5 is a real token's.
TEST_P(ReleasedStores, GiveJobsThatCameOverHttpWithNoTokenToTheClustersUser) {
    sql()->run(R"(UPDATE jobs SET "user" = ? WHERE id IN (2, 3, 4))", protocol::token_user);
    sql()->run("UPDATE jobs SET idempotency_key = ? WHERE id = 3", std::string("kept"));
    sql()->run(R"(UPDATE jobs SET "user" = ? WHERE id = 5)", protocol::token_user | 9);
    up();
    EXPECT_EQ(run({"result", text_at("/committed/job")}).out, text_at("/committed/lines"));
    ASSERT_TRUE(succeeded(result(text_at("/queued/1"))));
    EXPECT_TRUE(outputs_verify(circuit_));
    for (const char* not_adopted : {"/queued/0", "/queued_commitment"})
        EXPECT_TRUE(failed(result(text_at(not_adopted)), 1, "you have no job"));
    EXPECT_EQ(submit({"main", circuit_.witness, "--id", "kept"}), text_at("/proved/job"));
}

}  // namespace
}  // namespace millrace::testing

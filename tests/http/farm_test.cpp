#include <optional>

#include "tests/http/served.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/postgres/server.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// A second cluster within one test.
class FarHost final : public Served {
public:
    using Served::add, Served::get, Served::kill_cluster, Served::post, Served::run, Served::serve, Served::TearDown;

private:
    void TestBody() override {}
};

constexpr const char *far_name = "<img src=x><b>\"far\\", *far_circuit = "<b>only-far";

/// Two hosts on one database. The fixture's own is "near".
class HttpFarm : public Served {
protected:
    void SetUp() override {
        if (PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
        const std::string store = fmt::format("store: {}\n", database_.emplace().url());
        serve(store + "host_name: near\n");
        far_.serve(fmt::format("{}host_name: {}\nclaim_timeout_seconds: 4\n", store, far_name));
        far_.add(far_circuit, Case::edge("assert_log_bn"));
        ASSERT_TRUE(eventually([&] { return run({"status"}).out.find(far_circuit) != std::string::npos; }));
    }

    void TearDown() override {
        far_.TearDown();
        Served::TearDown();
    }

    std::optional<PostgresServer> database_;
    FarHost far_;
};

TEST_F(HttpFarm, AJobSubmittedAtOneHostIsListedAwaitedAndCancelledAtTheOther) {
    const std::string proved = path_of(post_tiny());
    write_file(proof_, far_.get(proved + "/proof?wait=100s").body);
    write_file(publics_, far_.get(proved + "/public").body);
    EXPECT_TRUE(outputs_verify(tiny_));

    // The near host takes jobs, and neither proves them.
    ASSERT_TRUE(succeeded(far_.run({"drain"})));
    ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(pids(protocol::Role::gpu).at(0))})));
    const std::string older = post_tiny().at({"job"}), newer = post_tiny().at({"job"});
    const WebReply first_page = far_.get("/v1/jobs?limit=1");
    EXPECT_EQ(first_page.at({"jobs", "0", "job"}), newer);
    EXPECT_EQ(get("/v1/jobs?limit=1&before=" + first_page.at({"next"})).at({"jobs", "0", "job"}), older);
    EXPECT_EQ(far_.get("/v1/jobs?all=true&before=" + older).at({"jobs", "0", "state"}), "proved");
    EXPECT_TRUE(eventually(
        [&] { return metric("farm_unfinished_jobs") == 2 && metric("farm_hosts{state=\"draining\"}") == 1; }));
    EXPECT_THAT(run({"status"}).out, HasSubstr("the farm: 2 jobs unfinished, 2 partitions to prove"));
    EXPECT_EQ(get("/v1/status").at({"farm", "unfinished_partitions"}), "2");

    WebConnection patient = connect();
    patient.send(request_head("GET /v1/jobs/" + older + "?wait=300s"));
    EXPECT_EQ(far_.post("/v1/jobs/" + older + "/cancel", "").at({"state"}), "cancelled");
    EXPECT_EQ(patient.receive().at({"state"}), "cancelled");
}

TEST_F(HttpFarm, TheAlertsAndTheManualMatchTheMetrics) {
    const std::string metrics = get("/metrics").body, alerts = read_file(MILLRACE_SOURCE_DIR "/deploy/alerts.yaml"),
                      manual = read_file(MILLRACE_SOURCE_DIR "/docs/http.md");
    const auto for_each_name = [](const std::string& text, const std::string& start, const auto& check) {
        for (std::size_t at = text.find(start); at != std::string::npos; at = text.find(start, at)) {
            at += start.size();
            check(text.substr(at, text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_", at) - at));
        }
    };
    for_each_name(alerts, "millrace_",
                  [&](const std::string& name) { EXPECT_THAT(metrics, HasSubstr("TYPE millrace_" + name + " ")); });
    for_each_name(metrics, "TYPE millrace_",
                  [&](const std::string& name) { EXPECT_THAT(manual, HasSubstr("`" + name)); });
}

TEST_F(HttpFarm, ALostHostAndAnOutageAreShownAndRequestsAreToldToComeBack) {
    far_.add("red\u009bm", tiny_);
    ASSERT_TRUE(eventually([&] { return run({"status"}).out.find(R"(red\xc2\x9bm)") != std::string::npos; }));
    far_.kill_cluster();
    ASSERT_TRUE(eventually([&] { return metric("farm_hosts{state=\"lost\"}") == 1; }));
    EXPECT_THAT(get("/metrics").body, HasSubstr(R"(name="<img src=x><b>\"far\\"} 1)"));
    EXPECT_EQ(get("/v1/status").at({"farm", "hosts", "0", "name"}), far_name);
    EXPECT_EQ(get("/health").status, 200);

    database_->crash();
    const WebReply refused = post_tiny("Idempotency-Key: one\r\n");
    EXPECT_EQ(refused.error(), "503 unavailable");
    EXPECT_THAT(refused.head, HasSubstr("Retry-After: "));
    EXPECT_THAT(refused.body, Not(HasSubstr("postgresql://")));
    ASSERT_TRUE(eventually([&] { return metric("farm_database_up") == 0; }));
    EXPECT_EQ(metric("farm_unfinished_jobs"), -1);
    EXPECT_EQ(get("/health").error(), "503 unavailable");
    EXPECT_THAT(run({"status"}).out, HasSubstr("the farm's database does not answer: cannot reach"));
    EXPECT_THAT(run({"doctor"}).out, HasSubstr("The running cluster has no database: cannot reach"));

    database_->start();
    ASSERT_TRUE(eventually([&] { return get("/health").status == 200; }));
    EXPECT_EQ(get(path_of(post_tiny("Idempotency-Key: one\r\n")) + "/proof?wait=100s").status, 200);
}

TEST_F(HttpFarm, ThePageShowsEveryHostAsTextAndFollowsItsLossesInChromium) {
    if (!has_browser()) GTEST_SKIP() << "needs chromium and node";
    ASSERT_TRUE(succeeded(run({"circuit", "add", "kzg", small_ptau("bn254")})));
    Process check = start_page_check("check_farm_page.js", {far_name, far_circuit});
    const auto await_line = [&](const char* line) {
        eventually([&] { return check.output_so_far().find(line) != std::string::npos || !is_running(check.pid()); });
    };
    await_line("lose a host");
    far_.kill_cluster();
    await_line("lose the database");
    database_->crash();
    EXPECT_TRUE(succeeded(check.finish()));
    database_->start();
}

using StoreSetting = Programs;

TEST_F(StoreSetting, AMissingLibpqIsReportedAndDoesNotStopProveOrCommit) {
    configure(fmt::format("store: {}\n", PostgresServer::url_through(scratch_.path())));
    write_file(scratch_ / "libpq.so.5", "");
    environment_.push_back("LD_LIBRARY_PATH=" + scratch_.path().string());
    EXPECT_TRUE(failed(run({"config", "check"}), 0, "needs libpq"));
    EXPECT_THAT(run({"doctor"}).out, HasSubstr("libpq cannot be loaded"));

    EXPECT_TRUE(succeeded(run(prove(tiny_))));
    EXPECT_TRUE(outputs_verify(tiny_));
    write_file(scratch_ / "scalars", random_scalars(3, 1));
    EXPECT_TRUE(succeeded(run({"commit", small_ptau("bn254"), scratch_ / "scalars"})));
}

}  // namespace
}  // namespace millrace::testing

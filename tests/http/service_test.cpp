#include <gmock/gmock.h>
#include <atomic>
#include <thread>

#include <fmt/format.h>
#include "tests/http/served.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/integration/versions.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class AsAService : public Served {
protected:
    /// Keeps three callers busy while the circuit "main" goes from one file to the other, twenty times.
    void replace_under_load(const std::array<fs::path, 2>& keys, const std::function<void()>& call) {
        ASSERT_TRUE(succeeded(run({"circuit", "add", "main", keys[0]})));
        std::atomic<unsigned> calls = 0;
        std::vector<std::jthread> callers(3);
        for (std::jthread& caller : callers) {
            caller = std::jthread([&](const std::stop_token& stop) {
                for (; !stop.stop_requested(); ++calls) call();
            });
        }
        for (unsigned count = 1; count <= 20; ++count) {
            ASSERT_TRUE(succeeded(run({"circuit", "add", "main", keys.at(count % 2), "--replace"})));
            ASSERT_TRUE(eventually([&, before = calls.load()] { return calls > before + 3; }));
        }
    }
};

TEST_F(AsAService, TwentyReplacementsUnderLoadRefuseAndFailNoRequestAndEveryProofNamesItsKey) {
    serve();
    const Case next = with_another_key(tiny_, bin_ / "millrace", scratch_ / "next");
    std::mutex mutex;
    std::vector<WebReply> proofs;
    replace_under_load({tiny_.key, next.key}, [&] {
        const WebReply accepted = post("/v1/jobs?circuit=main", read_file(tiny_.witness));
        ASSERT_EQ(accepted.status, 202) << accepted.body;
        const WebReply proof = get(path_of(accepted) + "/proof?wait=60s");
        ASSERT_EQ(proof.status, 200) << proof.body;
        const std::lock_guard lock(mutex);
        proofs.push_back(proof);
    });
    for (const Case& circuit : {tiny_, next}) {
        const std::string header = "Millrace-Key-SHA256: " + sha256_of(circuit.key);
        Words own;
        for (const WebReply& proof : proofs) {
            if (proof.head.find(header) != std::string::npos) own.push_back(proof.body);
        }
        ASSERT_GE(own.size(), 10U);
        write_file(proof_, fmt::format("[{}]", fmt::join(own, ",")));
        write_file(
            publics_,
            fmt::format("[{}]", fmt::join(Words(own.size(), read_file(tiny_.key.parent_path() / "public.json")), ",")));
        EXPECT_TRUE(outputs_verify(circuit));
    }
}

TEST_F(AsAService, ASetupIsReplacedUnderLoadTooThoughItsJobsArePreparedForOneKey) {
    serve();
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", "--ptau", "4", scratch_ / "next.ptau"})));
    replace_under_load({small_ptau("bn254"), scratch_ / "next.ptau"}, [&] {
        const WebReply accepted = post("/v1/jobs?circuit=main", std::string(64, '\1'));
        ASSERT_EQ(accepted.status, 202) << accepted.body;
        EXPECT_EQ(get(path_of(accepted) + "/result?wait=60s").status, 200);
    });
}

TEST_F(AsAService, ReadyWaitsForEveryDeclaredCircuitAndHealthDoesNot) {
    serve(fmt::format("circuits:\n  main: {}\n", (scratch_ / "late.zkey").string()));
    ASSERT_TRUE(eventually(
        [&] { return get("/health").at({"health"}) == "degraded" && status().health.problems.size() == 1; }));
    EXPECT_THAT(get("/health").body, Not(HasSubstr("late.zkey")));
    EXPECT_EQ(get("/ready").error(), "503 unavailable");
    fs::copy_file(tiny_.key, scratch_ / "late.zkey");
    ASSERT_TRUE(succeeded(run({"config", "reload"})));
    EXPECT_EQ(get("/ready").at({"health"}), "healthy");
    EXPECT_EQ(metric("health{state=\"healthy\"}"), 1);
    ASSERT_TRUE(succeeded(run({"drain"})));
    EXPECT_EQ(get("/ready").error(), "503 draining");
}

TEST_F(AsAService, LimitsHoldEachTokenToItsQueueAndPriority) {
    write_tokens(fmt::format("alice {}\nbob {}\n", alice, bob));
    serve(
        fmt::format("http_tokens_file: {}\nlimits:\n  default: {{priority: normal, queued_partitions: 2}}\n  token "
                    "bob: {{priority: high}}\n",
                    (scratch_ / "tokens").string()));
    ASSERT_TRUE(succeeded(run({"circuit", "add", "urgent", tiny_.key, "--priority", "critical"})));
    const auto send = [&](const char* who, const std::string& query) {
        return post("/v1/jobs?" + query, read_file(tiny_.witness), bearer(who));
    };
    std::string last;
    {
        const auto held = hold_jobs();
        EXPECT_EQ(send(alice, "circuit=tiny&priority=high").error(), "403 forbidden");
        EXPECT_EQ(send(bob, "circuit=tiny&priority=high").status, 202);
        EXPECT_EQ(get(path_of(send(alice, "circuit=urgent")), bearer(alice)).at({"priority"}), "normal");
        last = path_of(send(alice, "circuit=tiny"));
        EXPECT_EQ(send(alice, "circuit=tiny").error(), "429 queue_full");
        EXPECT_EQ(send(bob, "circuit=tiny").status, 202);
        EXPECT_TRUE(
            failed(run({"submit", "tiny", tiny_.witness, tiny_.witness, tiny_.witness}), 1, "this one job has 3"));
    }
    EXPECT_EQ(get(last + "/proof?wait=60s", bearer(alice)).status, 200);
    EXPECT_EQ(send(alice, "circuit=tiny").status, 202);
}

TEST_F(AsAService, AnAdministratorSeesWhyAJobFailedButNothingOfItsInput) {
    serve_with_tokens();
    const fs::path folder = Case::edge("assert_log_bn").key.parent_path();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", folder / "circuit.zkey", "--wasm", folder / "circuit.wasm"})));
    const std::string job = path_of(post("/v1/jobs?circuit=main", R"({"hunter2": 1})", bearer(alice)));
    EXPECT_THAT(get(job + "/proof?wait=60s", bearer(alice)).body, HasSubstr("hunter2"));
    EXPECT_EQ(get("/page/jobs", bearer(bob)).error(), "403 forbidden");
    const Words seen{run({"jobs", "--all"}).out, get("/page/jobs", bearer(watcher)).body};
    up_->signal(SIGTERM);
    for (const std::string& text : {seen[0], seen[1], std::exchange(up_, nullptr)->finish().err}) {
        EXPECT_THAT(text, HasSubstr("an input is malformed"));
        EXPECT_THAT(text, Not(HasSubstr("hunter2")));
    }
}

TEST_F(AsAService, ThePageShowsASickClusterAsSickInChromium) {
    if (!has_browser()) GTEST_SKIP() << "needs chromium and node";
    use_fake_gpu();
    set_config(fmt::format("http_listen: {}\n", port_.number));
    up();
    add("tiny", tiny_);
    EXPECT_TRUE(
        succeeded(start_page_check("check_sick_page.js", {bin_ / "millrace", tiny_.witness, std::to_string(up_->pid())})
                      .finish()));
}

TEST_F(AsAService, TheTimelinesPageWorksOnAPhoneInChromium) {
    if (!has_browser()) GTEST_SKIP() << "needs chromium and node";
    EXPECT_TRUE(succeeded(start_page_check("check_timeline_page.js", {bin_ / "millrace"}).finish()));
}

}  // namespace

}  // namespace millrace::testing

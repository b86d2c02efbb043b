#include "tests/farm/farm.hpp"

#include <unistd.h>

#include <future>
#include "common/segment/batch.hpp"
#include "tests/integration/filecoin_cases.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/integration/versions.hpp"
#include "tests/postgres/relay.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr, ::testing::Not;

TEST_F(Farms, AJobIsListedCancelledAndCollectedAtAnotherHostAndItsIdHoldsAtBoth) {
    join(north_);
    join(south_);
    add_tiny(north_);
    EXPECT_TRUE(south_.sees(north_, "serving") && north_.sees(south_, "serving"));
    north_.set_fault("stall");
    const std::string unwanted = submit_tiny(north_);
    const std::string job = north_.ask({"submit", "tiny", tiny_.witness, "--id", "one"});
    ASSERT_TRUE(eventually([&] { return north_.has_stalled() && north_.in_hand() == 2; }));
    EXPECT_EQ(south_.state_of(job), "running");
    EXPECT_THAT(south_.ask({"jobs"}), ::testing::AllOf(HasSubstr(unwanted), HasSubstr(job)));

    Process waiting = north_.start({"result", unwanted, proof_, publics_});
    south_.ask({"cancel", unwanted});
    EXPECT_TRUE(failed(waiting.finish(), 1, "was cancelled"));
    EXPECT_TRUE(eventually([&] { return north_.in_hand() == 1; }));
    north_.set_fault("none");
    EXPECT_TRUE(proves(south_, job, tiny_));
    EXPECT_EQ(north_.client().await_job(job).proofs.at(0).bytes, south_.client().await_job(job).proofs.at(0).bytes);

    add_tiny(south_);
    EXPECT_EQ(south_.ask({"submit", "tiny", tiny_.witness, "--id", "one"}), job);
    EXPECT_TRUE(failed(south_.run({"submit", "tiny", tiny_.witness, tiny_.witness, "--id", "one"}), 1, "job " + job));
    const Words racing{"submit", "tiny", tiny_.witness, "--id", "two"};
    Process rival = north_.start(racing);
    EXPECT_EQ(south_.ask(racing) + "\n", rival.finish().out);
}

TEST_F(Farms, OnlyAHostThatKnowsAKeyAsFilecoinsProvesItsRequests) {
    const WindowCase window;
    const fs::path key = scratch_ / "window.params";
    ASSERT_TRUE(succeeded(run(WindowCase::setup(key))));
    join(north_);
    join(south_);
    north_.ask({"circuit", "add", "window", key, "--filecoin", "wpost-2k"});
    south_.ask({"circuit", "add", "window", key});
    for (const protocol::WorkerStatus& worker : north_.status().workers)
        north_.ask({"drain", "--worker", std::to_string(worker.pid)});
    const std::string job = north_.ask(window.after({"submit", "window"}));
    EXPECT_EQ(south_.state_of(job), "queued");

    south_.ask({"circuit", "add", "window", key, "--filecoin", "wpost-2k"});
    ASSERT_TRUE(succeeded(result_at(north_, job)));
    window.write_publics(publics_);
    EXPECT_TRUE(outputs_verify({.vkey = key}));
    EXPECT_EQ(south_.proved(), 1U);
}

TEST_F(Farms, AJobSpreadsOverTheHostsThatHoldItsKeyWhateverTheyCallIt) {
    const Case other = Case::edge("domain2_bn");
    join(north_);
    join(south_);
    add_tiny(north_);
    south_.ask({"circuit", "add", "tiny", other.key});
    EXPECT_EQ(south_.client().await_job(submit_tiny(north_, 6)).proofs.size(), 6U);
    EXPECT_TRUE(proves(north_, south_.ask({"submit", "tiny", other.witness}), other));
    EXPECT_EQ(north_.proved(), 6U);
    EXPECT_EQ(south_.proved(), 1U);

    south_.ask({"circuit", "add", "renamed", tiny_.key});
    for (const FarmHost* host : {&north_, &south_}) host->set_fault("stall");
    const std::string job = submit_tiny(north_, 20);
    ASSERT_TRUE(eventually([&] { return north_.has_stalled() && south_.has_stalled(); }));
    EXPECT_LT(north_.in_hand() + south_.in_hand(), 10U);
    for (const FarmHost* host : {&north_, &south_}) host->set_fault("none");
    EXPECT_EQ(south_.client().await_job(job).proofs.size(), 20U);
    EXPECT_EQ(north_.proved() + south_.proved(), 27U);
}

TEST_F(Farms, InputsCommitmentsAndTheirFailuresTravelToAnotherHostAndBack) {
    const Case logging = Case::edge("assert_log_bn");
    const std::string setup = small_ptau("bn254"), scalars = scratch_ / "scalars", failing = scratch_ / "input.json";
    write_file(scalars, random_scalars(6, 1));
    write_file(failing, R"({"a":200,"sq":40000})");
    for (FarmHost* host : {&north_, &south_}) {
        join(*host);
        host->ask({"circuit", "add", "logging", logging.key, "--wasm", data_path("edge/assert_log_bn/circuit.wasm")});
        host->ask({"circuit", "add", "tiny", tiny_.key, "--r1cs", tiny_.r1cs});
        host->ask({"circuit", "add", "kzg", setup});
    }
    for (const protocol::WorkerStatus& worker : north_.status().workers) north_.client().drain({worker.pid});

    const std::string job = north_.ask({"submit", "logging", data_path("edge/assert_log_bn/input.json")});
    EXPECT_TRUE(failed(result_at(north_, job), 0, "done 343 ok\n"));
    EXPECT_TRUE(outputs_verify(logging));
    EXPECT_TRUE(failed(result_at(north_, north_.ask({"submit", "logging", failing})), 1, "template Inner_0, line 2"));
    const std::string bad = north_.ask({"submit", "tiny", data_path("bad/unsatisfied.wtns")});
    EXPECT_TRUE(failed(result_at(north_, bad), 1, "constraint"));
    EXPECT_EQ(south_.state_of(bad), "failed");

    const std::string lines = north_.ask({"commit", setup, scalars, "--length", "3"});
    EXPECT_EQ(north_.ask({"result", north_.ask({"submit", "kzg", scalars, "--length", "3"})}), lines);
    EXPECT_EQ(north_.ask({"commit", "--circuit", "kzg", scalars, "--length", "3"}), lines);
    EXPECT_EQ(north_.proved(), 0U);
    EXPECT_THAT(south_.end_with(SIGTERM).err, Not(HasSubstr("a is 200")));
}

TEST_F(Farms, ADeadHostsWorkMovesOn) {
    join(north_, short_lease);
    add_tiny(north_);
    north_.set_fault("stall");
    const std::string job = submit_tiny(north_);
    join(south_, short_lease);
    ASSERT_TRUE(eventually([&] { return north_.has_stalled(); }));
    north_.end_with(SIGKILL);
    add_tiny(south_);
    EXPECT_TRUE(proves(south_, job, tiny_));
    EXPECT_TRUE(south_.sees(north_, "lost"));
}

TEST_F(Farms, AHostThatRestartsOrStopsDoesNotLeaveItsClaimsToRunOut) {
    join(north_);
    add_tiny(north_);
    north_.set_fault("stall");
    const std::string first = submit_tiny(north_);
    ASSERT_TRUE(eventually([&] { return north_.has_stalled(); }));
    north_.end_with(SIGKILL);
    north_.set_fault("none");
    join(north_);
    EXPECT_TRUE(proves(north_, first, tiny_));

    // With its one synthesis process stopped, the second claim cannot start.
    join(south_);
    const auto workers = north_.status().workers;
    const pid_t synthesiser = workers.at(workers.at(0).role == protocol::Role::synth ? 0 : 1).pid;
    ::kill(synthesiser, SIGSTOP);
    const std::string second = submit_tiny(north_, 4);
    ASSERT_TRUE(eventually([&] { return north_.in_hand() > 1; }));
    north_.signal(SIGTERM);
    EXPECT_TRUE(south_.sees(north_, "stopping"));
    ::kill(synthesiser, SIGCONT);
    EXPECT_TRUE(succeeded(north_.end_with(0)));
    add_tiny(south_);
    EXPECT_EQ(south_.client().await_job(second).proofs.size(), 4U);
    EXPECT_EQ(south_.proved(), 3U);
}

TEST_F(Farms, AHostThatIsCutOffKeepsItsProofAndDeliversItLater) {
    Relay relay(*server_);
    join(north_, short_lease, relay.url());
    join(south_, short_lease);
    add_tiny(north_);
    north_.set_fault("stall");
    const std::string job = submit_tiny(north_);
    ASSERT_TRUE(eventually([&] { return north_.has_stalled(); }));
    relay.set_cut(true);
    // By now its next request for a claim is on the way, ahead of the proof.
    ASSERT_TRUE(south_.sees(north_, "lost"));
    north_.set_fault("none");
    ASSERT_TRUE(eventually([&] { return north_.proved() == 1 && south_.state_of(job) == "queued"; }));
    relay.set_cut(false);
    EXPECT_TRUE(proves(south_, job, tiny_));
    EXPECT_EQ(north_.proved(), 1U);
    EXPECT_TRUE(south_.sees(north_, "serving"));
}

TEST_F(Farms, AHostIsNotLostWhileALargeResultCrossesItsSlowLink) {
    Relay relay(*server_);
    join(north_, short_lease, relay.url());
    south_.up(fmt::format("store: {}\nbackend: cpu\n", server_->url()));
    south_.ask({"circuit", "add", "kzg", small_ptau("bn254")});
    constexpr std::size_t polynomials = 8000;
    write_file(scratch_ / "many.bin", random_scalars(polynomials, 1));
    const std::string job = south_.ask({"submit", "kzg", scratch_ / "many.bin", "--length", "1", "--no-check"});
    const auto commitments = south_.client().await_job(job).proofs.at(0).bytes;
    EXPECT_GE(south_.client().list_jobs({.only = job}).at(0).result_bytes, 64 * polynomials);
    ASSERT_TRUE(south_.sees(north_, "serving"));

    // The result then takes more than two of north's leases.
    relay.set_bytes_per_ms(100);
    auto fetched = std::async(std::launch::async, [&] { return north_.client().await_job(job); });
    while (fetched.wait_for(std::chrono::milliseconds(200)) != std::future_status::ready) {
        const auto hosts = south_.status().farm.value().hosts;
        for (const auto& host : hosts) EXPECT_EQ(host.state, "serving") << host.name;
    }
    EXPECT_EQ(fetched.get().proofs.at(0).bytes, commitments);
}

TEST_F(Farms, ResultAtAHostThatCannotLogInSaysWhy) {
    join(north_, long_lease, server_->url() + "&user=stranger");
    const Outcome outcome = result_at(north_, "0123456789-1");
    EXPECT_FALSE(succeeded(outcome));
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("stranger"));
    EXPECT_THAT(outcome.err, ::testing::HasSubstr("The job is not lost"));
}

TEST_F(Farms, ResultOutlastsACrashOfTheDatabaseAndAHostStartsWhileItIsDown) {
    join(north_);
    add_tiny(north_);
    const std::string earlier = submit_tiny(north_);
    const auto proof = north_.client().await_job(earlier).proofs.at(0).bytes;
    north_.set_fault("stall");
    const std::string job = submit_tiny(north_);
    const Words collect{"result", job, scratch_ / "other_proof.json", scratch_ / "other_public.json"};
    Process waiting = north_.start({"result", job, proof_, publics_});
    ASSERT_TRUE(eventually([&] { return north_.has_stalled(); }));

    server_->crash();
    north_.set_fault("none");
    join(south_);
    add_tiny(south_);
    Process waiting_elsewhere = south_.start(collect);
    ASSERT_TRUE(eventually([&] { return north_.proved() == 2; }));
    server_->start();
    EXPECT_TRUE(succeeded(waiting.finish()));
    EXPECT_TRUE(succeeded(waiting_elsewhere.finish()));
    EXPECT_EQ(read_file(collect[2]), read_file(proof_));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(south_.client().await_job(earlier).proofs.at(0).bytes, proof);
    EXPECT_TRUE(proves(north_, submit_tiny(south_), tiny_));
}

TEST_F(Farms, TheLastHostToRemoveACircuitFinishesItsJobsEvenAfterARestart) {
    join(north_);
    add_tiny(north_);
    north_.set_fault("stall");
    const std::string job = submit_tiny(north_, 10);
    north_.ask({"circuit", "remove", "tiny"});
    EXPECT_TRUE(failed(north_.run({"submit", "tiny", tiny_.witness}), 1, "tiny"));
    ASSERT_TRUE(eventually([&] {
        const auto hosts = north_.status().farm.value().hosts;
        return !hosts.empty() && hosts[0].claimed > 0 && hosts[0].circuits.empty();
    }));
    north_.end_with(SIGKILL);
    north_.set_fault("none");
    join(north_);
    EXPECT_EQ(north_.client().await_job(job).proofs.size(), 10U);
    EXPECT_TRUE(eventually([&] { return fs::is_empty(scratch_ / "north/cluster/state/circuits"); }));
}

TEST_F(Farms, ProducersAndJobsFromBeforeJoiningNeedNoDatabase) {
    const std::string few = scratch_ / "few", many = scratch_ / "many", setup = small_ptau("bn254");
    const std::size_t times = 2 * full_batch.polynomials / 7 + 1;
    write_file(few, random_scalars(14, 1));
    write_file(many, repeated(read_file(few), times));
    north_.up("");
    add_tiny(north_);
    north_.set_fault("stall");
    const std::string own = submit_tiny(north_);
    north_.end_with(SIGKILL);
    north_.set_fault("none");

    server_->crash();
    join(north_);
    EXPECT_TRUE(proves(north_, own, tiny_));
    north_.ask({"circuit", "add", "kzg", setup});
    EXPECT_TRUE(north_.ask({"commit", "--circuit", "kzg", many, "--length", "2"}) + "\n" ==
                repeated(north_.ask({"commit", setup, few, "--length", "2"}) + "\n", times));
    server_->start();
    const std::string shared = submit_tiny(north_);
    const auto listed = north_.client().list_jobs({.with_finished = true});
    ASSERT_EQ(listed.size(), 3U);
    EXPECT_TRUE(listed.front().job == shared && listed.back().job == own);
}

TEST_F(Farms, AnotherUserCannotSeeCancelOrCollectAJobAtAnyHost) {
    constexpr const char* setpriv = "/usr/bin/setpriv";
    if (::geteuid() != 0 || !fs::exists(setpriv)) GTEST_SKIP() << "acting as other users takes root and setpriv";
    const auto run_as = [&](const std::string& uid, const FarmHost& host, Words words) {
        words.insert(words.begin(), {"--reuid=" + uid, "--regid=" + uid, "--groups=61101", bin_ / "millrace"});
        return Process(setpriv, words, {host.environment().front()}).finish();
    };
    const std::string alice = "61001", bob = "61002", witness = scratch_ / "witness.wtns";
    fs::copy_file(tiny_.witness, witness);
    for (const fs::path& path : {scratch_.path(), bin_, bin_ / "millrace", fs::path(witness)})
        fs::permissions(path, fs::perms(0755));
    fs::permissions(proof_.parent_path(), fs::perms::all);
    if (!succeeded(run_as(alice, north_, {"--version"}))) GTEST_SKIP() << "other users cannot run " << bin_;
    join_both_with_tiny("client_group: 61101\n");

    const Words submission{"submit", "tiny", witness, "--id", "the same for all"};
    const std::string line = run_as(alice, north_, submission).out, job = line.substr(0, line.find('\n'));
    EXPECT_THAT(run_as(bob, south_, submission).out, ::testing::AllOf(HasSubstr("-"), Not(line)));
    for (const Words& words : {Words{"jobs", job}, Words{"cancel", job}, Words{"result", job, proof_, publics_}})
        EXPECT_TRUE(failed(run_as(bob, south_, words), 1, "you have no job " + job));
    EXPECT_THAT(run_as(bob, south_, {"jobs", "--all"}).out, ::testing::AllOf(HasSubstr("tiny"), Not(HasSubstr(job))));
    EXPECT_TRUE(succeeded(run_as(alice, south_, {"result", job, proof_, publics_})));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Farms, HostsReplaceACircuitOneByOneAndEveryJobKeepsTheKeyThatItWasAcceptedFor) {
    const Case next = with_another_key(tiny_, bin_ / "millrace", scratch_ / "next");
    join_both_with_tiny();
    for (const FarmHost* host : {&north_, &south_}) host->set_fault("stall");
    const std::string before = submit_tiny(north_, 40);
    north_.ask({"circuit", "add", "tiny", next.key, "--replace"});
    const std::string new_one = submit_tiny(north_), old_one = submit_tiny(south_);
    south_.ask({"circuit", "add", "tiny", next.key, "--replace"});
    for (const FarmHost* host : {&north_, &south_}) host->set_fault("none");
    for (const auto& [job, circuit] : {std::pair(before, tiny_), std::pair(old_one, tiny_), std::pair(new_one, next),
                                       std::pair(submit_tiny(south_), next)}) {
        EXPECT_TRUE(proves(south_, job, circuit));
        EXPECT_EQ(north_.client().await_job(job).key_sha256, sha256_of(circuit.key));
    }
    EXPECT_TRUE(eventually([&] { return north_.status().farm->ended.proved == 4; }));
}

}  // namespace
}  // namespace millrace::testing

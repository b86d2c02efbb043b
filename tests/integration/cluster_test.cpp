#include <unistd.h>

#include <csignal>

#include "common/formats/json.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/codec.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;
using ::testing::HasSubstr;
using Cluster = Programs;

TEST_F(Cluster, ListsItsProcessesAndEndsThemAllOnSigterm) {
    cluster_ = scratch_ / std::string(150, 'x');
    EXPECT_TRUE(failed(run({"status"}), 1, "no cluster is running"));
    up();
    EXPECT_TRUE(failed(run({"up"}), 1, "already running"));
    EXPECT_THAT(run({"status"}).out, HasSubstr("0 unfinished"));

    write_file(scratch_ / "status.json", run({"status", "--json"}).out);
    const Json state = read_json(MappedFile(scratch_ / "status.json"));
    std::vector<pid_t> listed{std::stoi(state.find("coordinator")->find("pid")->text)};
    Words roles;
    for (const Json& worker : state.find("workers")->items) {
        listed.push_back(std::stoi(worker.find("pid")->text));
        roles.push_back(worker.find("role")->text);
    }
    EXPECT_THAT(roles, ::testing::UnorderedElementsAre("synth", "gpu"));
    EXPECT_THAT(children_of(up_->pid()), ::testing::UnorderedElementsAreArray(listed));
    EXPECT_EQ(state.find("segments")->find("leased")->text, "0");

    TearDown();
    EXPECT_TRUE(std::none_of(listed.begin(), listed.end(), is_running));
    EXPECT_TRUE(fs::is_empty(cluster_ / "run"));
}

TEST_F(Cluster, StartsAgainInTheFolderOfOneThatWasKilled) {
    up();
    kill_cluster();
    EXPECT_TRUE(failed(run({"status"}), 1, "no cluster is running"));
    up();
}

TEST_F(Cluster, KeepsAnR1csWhenTheKeyIsAddedAgainWithout) {
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "tiny", tiny_.key, "--r1cs", tiny_.r1cs})));
    ASSERT_TRUE(succeeded(run({"circuit", "add", "tiny", tiny_.key})));
    EXPECT_TRUE(failed(result(submit({"tiny", data_path("bad/unsatisfied.wtns")})), 1, "constraint 0"));
}

TEST_F(Cluster, AddsListsAndRemovesCircuits) {
    up();
    add("tiny", tiny_);
    add("tiny", tiny_);
    const Case other = Case::edge("pow2_exact_bls");
    EXPECT_TRUE(failed(run({"circuit", "add", "tiny", other.key}), 1, "already exists"));
    EXPECT_TRUE(failed(run({"circuit", "add", "bad", data_path("bad/truncated.zkey")}), 2, "truncated"));
    EXPECT_TRUE(failed(run({"circuit", "add", "bad", tiny_.key, "--r1cs", other.r1cs}), 2, "circuit.r1cs"));
    EXPECT_TRUE(failed(run({"circuit", "add", "two\nlines", tiny_.key}), 2, "two\\x0alines"));
    EXPECT_THAT(run({"circuit", "list"}).out, ::testing::MatchesRegex("CIRCUIT[^\n]*\ntiny +BN254[^\n]*ready\n"));

    EXPECT_TRUE(succeeded(run({"circuit", "remove", "tiny"})));
    EXPECT_EQ(run({"circuit", "list", "--json"}).out, "[]\n");
    EXPECT_EQ(status().load.used_bytes, 0U);
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness}), 1, "no circuit named 'tiny'"));
    EXPECT_TRUE(failed(run({"submit", "tiny", scratch_ / "absent.wtns"}), 2, "absent.wtns"));
    add("tiny", other);
    ASSERT_TRUE(succeeded(result(submit({"tiny", other.witness}))));
    EXPECT_TRUE(outputs_verify(other));
}

TEST_F(Cluster, FailsBadJobsWithoutLosingAWorker) {
    up();
    const std::vector<pid_t> family = children_of(up_->pid());
    ASSERT_TRUE(succeeded(run({"circuit", "add", "tiny", tiny_.key, "--r1cs", tiny_.r1cs})));
    add("damaged", {data_path("bad/bitflip_H.zkey")});

    EXPECT_TRUE(failed(run({"submit", "tiny", data_path("bad/truncated.wtns")}), 2, "truncated"));
    EXPECT_TRUE(failed(result(submit({"tiny", data_path("bad/private_plus_r.wtns")})), 2, "modulus"));
    EXPECT_TRUE(failed(result(submit({"tiny", tiny_.witness, data_path("bad/unsatisfied.wtns"), tiny_.witness})), 1,
                       "unsatisfied.wtns does not satisfy constraint 0"));
    EXPECT_TRUE(failed(result(submit({"damaged", tiny_.witness})), 2, "off the curve"));
    EXPECT_TRUE(failed(result("nonsense"), 2, "no job 'nonsense'"));
    EXPECT_TRUE(no_outputs());

    ASSERT_TRUE(succeeded(result(submit({"tiny", tiny_.witness}))));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(children_of(up_->pid()), family);
    EXPECT_EQ(status().devices.at(0).recent_faults, 0U);
    EXPECT_TRUE(eventually([&] { return status().load.leased_segments == 0; }));
}

TEST_F(Cluster, GivesTheSameJobForTheSameIdAndContent) {
    up();
    add("tiny", tiny_);
    const std::string job = submit({"tiny", tiny_.witness, "--id", "a"});
    ASSERT_TRUE(succeeded(result(job)));
    const std::string proof = read_file(proof_);
    EXPECT_EQ(submit({"tiny", tiny_.witness, "--id", "a"}), job);
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_EQ(read_file(proof_), proof);
    EXPECT_NE(submit({"tiny", tiny_.witness, "--id", "b"}), job);
    EXPECT_TRUE(failed(run({"submit", "tiny", data_path("bad/unsatisfied.wtns"), "--id", "a"}), 1, "other content"));
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness, tiny_.witness, "--id", "a"}), 1, "other content"));
}

TEST_F(Cluster, NeedsAWitnessFileOnlyUntilSubmitReturns) {
    up();
    add("tiny", tiny_);
    const pid_t synth = pids(Role::synth).at(0);
    write_file(scratch_ / "witness.wtns", read_file(tiny_.witness));
    ::kill(synth, SIGSTOP);
    const std::string job = submit({"tiny", scratch_ / "witness.wtns"});
    write_file(scratch_ / "witness.wtns", "something else");
    ::kill(synth, SIGCONT);
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Cluster, LoadsAKeyOnceAndPinsASegmentOnce) {
    use_fake_gpu();
    up();
    add("tiny", tiny_);
    EXPECT_EQ(count("load"), 1U);
    for (int job = 0; job < 3; ++job) ASSERT_TRUE(succeeded(result(submit({"tiny", tiny_.witness}))));
    EXPECT_EQ(std::tuple(count("load"), count("pin"), count("unpin")), std::tuple(1U, 1U, 0U));
}

TEST_F(Cluster, QueuesWhatDoesNotFitInItsBudgetAtOnce) {
    configure("memory_budget: 200 KiB\nsegment_size: 132 KiB\nsynth_workers: 2");
    up(3);
    add("tiny", tiny_);
    Words arguments(20, tiny_.witness);
    arguments.front() = "tiny";
    ASSERT_TRUE(succeeded(result(submit(arguments))));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(status().load.segments, 1U);
    EXPECT_TRUE(failed(run({"circuit", "add", "larger", Case::edge("pow2_plus1_bn").key}), 1, "not enough memory"));
    EXPECT_EQ(status().circuits.size(), 1U);
}

TEST_F(Cluster, TellsAClientOfAnotherVersionAndCarriesOn) {
    up();
    protocol::Channel channel(protocol::Address(cluster_).connect());
    std::string request = protocol::encode(protocol::Request{protocol::AskStatus{}});
    ++request.front();
    channel.send(request);
    const auto reply = protocol::decode<protocol::Reply>(channel.receive().value().bytes);
    EXPECT_THAT(std::get<protocol::Failure>(reply).message, HasSubstr("protocol version"));
    EXPECT_FALSE(channel.receive());
    EXPECT_EQ(status().workers.size(), 2U);
}

}  // namespace
}  // namespace millrace::testing

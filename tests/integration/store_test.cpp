#include <sched.h>
#include <sys/mount.h>

#include <csignal>
#include <fstream>

#include "client/client.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;

class Stored : public Programs {
protected:
    std::string timeline() { return client::Client(protocol::Address(cluster_), {}).timeline(); }
    bool inputs_are_erased() {
        return eventually([&] { return fs::is_empty(cluster_ / "state/inputs"); });
    }
    void hold_the_queue() { ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(pids(Role::gpu).at(0))}))); }
};

TEST_F(Stored, JobsOutliveTheClusterTheirFilesAndTheirCircuitsRemoval) {
    up();
    for (const auto& file : {tiny_.key, tiny_.witness}) fs::copy(file, scratch_.path());
    ASSERT_TRUE(succeeded(run({"circuit", "add", "tiny", scratch_ / "circuit.zkey"})));
    const std::string done = submit({"tiny", tiny_.witness, "--id", "done"});
    ASSERT_TRUE(succeeded(result(done)));
    const std::string proof = read_file(proof_);
    hold_the_queue();
    const std::string queued = submit({"tiny", scratch_ / "witness.wtns"});
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "tiny"})));
    for (const char* name : {"circuit.zkey", "witness.wtns"}) fs::remove(scratch_ / name);
    kill_cluster();

    up();
    ASSERT_TRUE(succeeded(result(done)));
    EXPECT_EQ(read_file(proof_), proof);
    ASSERT_TRUE(succeeded(result(queued)));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_TRUE(status().circuits.empty());
    EXPECT_EQ(submit({"tiny", tiny_.witness, "--id", "done"}), done);
    EXPECT_TRUE(failed(run({"submit", "other", tiny_.witness, "--id", "done"}), 1, "belongs to job " + done));
    EXPECT_TRUE(inputs_are_erased());
    EXPECT_TRUE(eventually([&] { return fs::is_empty(cluster_ / "state/circuits"); }));
    EXPECT_EQ(fs::status(cluster_ / "state").permissions(), fs::perms::owner_all);
}

TEST_F(Stored, SigtermKeepsEveryPartitionThatWasInFlight) {
    up();
    add("tiny", tiny_);
    const pid_t prover = pids(Role::gpu).at(0);
    ::kill(prover, SIGSTOP);
    Words arguments(41, tiny_.witness);
    arguments[0] = "tiny";
    const std::string job = submit(arguments);
    ASSERT_TRUE(eventually([&] { return timeline().find(",GPU_QUEUE," + job + ",partition=2") != std::string::npos; }));
    up_->signal(SIGTERM);
    ASSERT_TRUE(eventually([&] { return status().state == "stopping"; }));
    ::kill(prover, SIGCONT);
    ASSERT_TRUE(succeeded(std::exchange(up_, nullptr)->finish()));

    up();
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
    const std::string log = timeline();
    EXPECT_EQ(log.find(",LEASE," + job + ",partition=2,"), log.npos);
    EXPECT_NE(log.find(",LEASE," + job + ",partition=39,"), log.npos);
}

TEST_F(Stored, AnInputThatWasDamagedOnDiskIsNotProved) {
    up();
    const Case circuit = Case::edge("assert_log_bn");
    ASSERT_TRUE(succeeded(
        run({"circuit", "add", "main", circuit.key, "--wasm", data_path("edge/assert_log_bn/circuit.wasm")})));
    hold_the_queue();
    ASSERT_TRUE(succeeded(run({"drain", "--worker", std::to_string(pids(Role::synth).at(0))})));
    write_file(scratch_ / "input.json", R"({"a": 3, "sq": 9})");
    const std::string job = submit({"main", scratch_ / "input.json"});
    kill_cluster();
    // It is still a good input, but for another statement.
    const fs::path stored = fs::directory_iterator(cluster_ / "state/inputs")->path();
    fs::remove(stored);
    write_file(stored, R"({"a": 2, "sq": 4})");
    up();
    EXPECT_TRUE(failed(result(job), 1, "input.json was damaged on disk"));
}

TEST_F(Stored, AnEmptiedDatabaseErasesNothingAndEveryCommandSaysWhy) {
    up();
    add("tiny", tiny_);
    hold_the_queue();
    const std::string job = submit({"tiny", tiny_.witness});
    up_->signal(SIGTERM);
    ASSERT_TRUE(succeeded(std::exchange(up_, nullptr)->finish()));
    // After a clean stop, that one file holds the whole database.
    const fs::path database = cluster_ / "state/millrace.db";
    fs::rename(database, scratch_ / "whole.db");
    for (const char* suffix : {"-wal", "-shm", "-commits"}) fs::remove(database.string() + suffix);

    Process refusing = start({"up"});
    EXPECT_TRUE(eventually(
        [&] { return bool(failed(run({"status"}), 1, "cannot start: " + database.string() + " is empty")); }));
    EXPECT_TRUE(failed(result(job), 1, "is empty, but its folder holds"));
    refusing.signal(SIGTERM);
    refusing.finish();
    fs::copy_file(scratch_ / "whole.db", database, fs::copy_options::overwrite_existing);
    up();
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Stored, AWorkerThatStaysStoppedIsReplacedAndResultsExpire) {
    configure("stall_timeout_seconds: 1\nkeep_results: 1s");
    up();
    add("tiny", tiny_);
    ::kill(pids(Role::synth).at(0), SIGSTOP);
    const std::string job = submit({"tiny", tiny_.witness});
    EXPECT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(eventually([&] { return failed(result(job), 1, "you have no job"); }));
}

TEST_F(Stored, CancellingEndsAWitnessProgramAndItsChildren) {
    up();
    write_file(scratch_ / "slow",
               "#!/bin/sh\nsetsid sleep 500 &\necho $! >'" + (scratch_ / "child").string() + "'\nwait\n");
    fs::permissions(scratch_ / "slow", fs::perms::owner_all);
    write_file(scratch_ / "input.json", "{}");
    ASSERT_TRUE(succeeded(run({"circuit", "add", "tiny", tiny_.key, "--witness-program", scratch_ / "slow"})));
    kill_cluster();
    up();
    const std::string slow = submit({"tiny", scratch_ / "input.json"});
    ASSERT_TRUE(eventually([&] { return fs::exists(scratch_ / "child") && fs::file_size(scratch_ / "child") > 0; }));
    ASSERT_TRUE(succeeded(run({"cancel", slow})));
    EXPECT_TRUE(eventually([&] { return !is_running(std::stoi(read_file(scratch_ / "child"))); }));
    submit({"tiny", tiny_.witness});
    EXPECT_TRUE(eventually([&] { return status().load.proved_jobs == 1; }));
}

TEST_F(Stored, AFullDiskRefusesNewJobsAndHarmsNoAcceptedOne) {
    cluster_ = scratch_ / "small";
    fs::create_directory(cluster_);
    if (::unshare(CLONE_NEWNS) != 0 || ::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr) != 0 ||
        ::mount("tmpfs", cluster_.c_str(), "tmpfs", 0, "size=2m,mode=0700") != 0) {
        GTEST_SKIP() << "this user may not mount a small file system";
    }
    up();
    add("tiny", tiny_);
    hold_the_queue();
    Words arguments(21, tiny_.witness);
    arguments[0] = "tiny";
    const std::string job = submit(arguments);
    std::ofstream(cluster_ / "filler") << std::string(4 << 20, 'x');
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness}), 1, "there is no room"));

    ASSERT_TRUE(succeeded(run({"resume", "--worker", std::to_string(pids(Role::gpu).at(0))})));
    ASSERT_TRUE(succeeded(result(job)));
    const std::string proof = read_file(proof_);
    EXPECT_THAT(status().store_error, ::testing::HasSubstr("disk is full"));
    fs::remove(cluster_ / "filler");
    EXPECT_TRUE(inputs_are_erased());
    kill_cluster();
    up();
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_EQ(read_file(proof_), proof);

    const fs::path cubic = data_path("bellman/cubic");
    ASSERT_TRUE(
        succeeded(run({"circuit", "add", "cubic", cubic / "circuit.params", "--r1cs", cubic / "circuit.r1cs"})));
    hold_the_queue();
    const std::string waiting = submit({"cubic", cubic / "witness.wtns"});
    std::ofstream(cluster_ / "filler") << std::string(fs::space(cluster_).available - (128 << 10), 'x');
    const pid_t coordinator = status().coordinator_pid;
    ::kill(coordinator, SIGKILL);
    ASSERT_TRUE(eventually([&] { return !is_running(coordinator); }));

    EXPECT_TRUE(succeeded(result(waiting)));
    kill_cluster();
    EXPECT_EQ(::umount2(cluster_.c_str(), MNT_DETACH), 0);
}

/// tests/data/store/v1 has a proved job, a cancelled one, and a queued one of two partitions.
TEST_F(Stored, TheFirstVersionOfTheStoreOpensWhole) {
    fs::create_directories(cluster_);
    fs::copy(data_path("store/v1/state"), cluster_ / "state", fs::copy_options::recursive);
    const std::string prefix = read_file(data_path("store/v1/prefix"));
    up();
    ASSERT_TRUE(succeeded(result(prefix + "1")));
    EXPECT_EQ(read_file(proof_), read_file(data_path("store/v1/proof.json")));
    EXPECT_TRUE(failed(result(prefix + "2"), 1, "was cancelled"));
    ASSERT_TRUE(succeeded(result(prefix + "3")));
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_EQ(submit({"tiny", tiny_.witness, "--id", "first"}), prefix + "1");
    EXPECT_EQ(status().circuits.at(0).priority, protocol::Priority::high);
}

}  // namespace
}  // namespace millrace::testing

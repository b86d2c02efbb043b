#include <csignal>

#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

class FromInputs : public Programs {
protected:
    [[nodiscard]] std::string input_with(const std::string& text) const {
        write_file(scratch_ / "input.json", text);
        return scratch_ / "input.json";
    }

    const Case circuit_ = Case::edge("assert_log_bn");
    const std::string wasm_ = data_path("edge/assert_log_bn/circuit.wasm"),
                      good_ = data_path("edge/assert_log_bn/input.json");
    const std::string failing_ = R"({"a":200,"sq":40000})";
};

TEST_F(FromInputs, WitnessWritesTheBytesOfSnarkjsForItsOwnerAloneAndNeedsNoOtherProgram) {
    const fs::path output = scratch_ / "out.wtns";
    fs::copy_file(tiny_.witness, output);
    fs::permissions(output, fs::perms::all);
    environment_.emplace_back("PATH=/nonexistent");
    const Outcome outcome = run({"witness", wasm_, good_, output});
    ASSERT_TRUE(failed(outcome, 0, "a is 7\n"));
    EXPECT_EQ(outcome.out, "");
    EXPECT_EQ(read_file(output), read_file(circuit_.witness));
    EXPECT_EQ(fs::status(output).permissions(), fs::perms::owner_read | fs::perms::owner_write);
}

TEST_F(FromInputs, WitnessWritesNothingWhenItFails) {
    EXPECT_TRUE(failed(run({"witness", wasm_, input_with(failing_), proof_}), 1, "template Inner_0, line 2"));
    EXPECT_TRUE(failed(run({"witness", wasm_, input_with(R"({"a":1.5,"sq":1})"), proof_}), 2, "fraction"));
    EXPECT_TRUE(failed(run({"witness", good_, wasm_, proof_}), 2, "right order"));
    EXPECT_TRUE(failed(run({"witness", wasm_, input_with("{}"), scratch_ / "input.json"}), 2, "would be overwritten"));
    configure("witness_timeout_seconds: 1\n");
    EXPECT_TRUE(failed(run({"witness", data_path("inputs/early.wasm"), input_with(R"({"mode":8,"m":[1,2]})"), proof_}),
                       1, "stopped after 1 s"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(FromInputs, FullproveProvesAndShowsWhatTheCircuitLogs) {
    EXPECT_TRUE(failed(run({"fullprove", good_, wasm_, circuit_.key, proof_, publics_}), 0, "done 343 ok\n"));
    EXPECT_TRUE(outputs_verify(circuit_));
    const Outcome outcome = run({"fullprove", input_with(failing_), wasm_, circuit_.key, proof_, publics_});
    EXPECT_TRUE(failed(outcome, 1, "template Inner_0, line 2"));
    EXPECT_TRUE(failed(outcome, 1, "a is 200\n"));
    EXPECT_TRUE(
        failed(run({"fullprove", good_, data_path("edge/multidim_bls/circuit.wasm"), circuit_.key, proof_, publics_}),
               2, "circuit.zkey is for the curve"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(FromInputs, AClusterKeepsItsWorkerAfterAFailedAssertAndLogsNothingOfTheInput) {
    up();
    const auto workers = pids(protocol::Role::synth);
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", circuit_.key, "--wasm", wasm_})));
    EXPECT_TRUE(failed(result(submit({"c", input_with(failing_)})), 1, "a is 200\n"));
    for (const std::string& file : {good_, circuit_.witness.string()}) {
        EXPECT_TRUE(succeeded(result(submit({"c", file}))));
        EXPECT_TRUE(outputs_verify(circuit_));
    }
    EXPECT_EQ(pids(protocol::Role::synth), workers);

    up_->signal(SIGTERM);
    const std::string log = std::exchange(up_, nullptr)->finish().err;
    EXPECT_THAT(log, ::testing::HasSubstr("SYNTH_END"));
    for (const char* secret : {"a is 200", "343 ok", "Inner"})
        EXPECT_THAT(log, ::testing::Not(::testing::HasSubstr(secret)));
}

TEST_F(FromInputs, AWitnessProgramsWrongWitnessIsTracedToItsConstraint) {
    const fs::path program = scratch_ / "generator";
    write_file(program, fmt::format("#!/bin/sh\nif grep -q wrong \"$1\"; then cat '{}'; else cat '{}'; fi > \"$2\"\n",
                                    data_path("bad/unsatisfied.wtns").string(), tiny_.witness.string()));
    fs::permissions(program, fs::perms::owner_all);
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", tiny_.key, "--r1cs", tiny_.r1cs, "--witness-program", program})));
    EXPECT_TRUE(failed(result(submit({"c", input_with(R"({"wrong":1})")})), 1, "constraint"));
    EXPECT_TRUE(succeeded(result(submit({"c", input_with(R"({"right":1})")}))));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(FromInputs, AModuleRunsConfinedInAProcessThatHasNoSegmentAndNoSocket) {
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", circuit_.key, "--wasm", wasm_})));
    ASSERT_TRUE(succeeded(result(submit({"c", good_}))));
    const pid_t synth = pids(protocol::Role::synth).at(0);
    ASSERT_THAT(read_file(fmt::format("/proc/{}/maps", synth)), ::testing::HasSubstr("segment"));
    // The witness process is replaced at no job's cost.
    ::kill(children_of(synth).at(0), SIGKILL);
    ASSERT_TRUE(succeeded(result(submit({"c", good_}))));

    // Jobs are sent until one's process is caught, and stopped, with its module running.
    std::string values = "1,", job;
    for (int doublings = 0; doublings < 19; ++doublings) values += values;
    const std::string slow = input_with(R"({"sq":1,"a":[)" + values + "1]}");
    const pid_t witness_process = children_of(synth).at(0);
    pid_t runner = 0;
    ASSERT_TRUE(eventually([&] {
        if (status().load.unfinished_jobs == 0) job = submit({"c", slow});
        const auto children = children_of(witness_process);
        runner = children.empty() ? 0 : children.front();
        if (runner == 0 || ::kill(runner, SIGSTOP) != 0) return false;
        std::error_code gone;
        const bool has_timer =
            std::distance(fs::directory_iterator(fmt::format("/proc/{}/task", runner), gone), {}) == 2;
        if (!has_timer) ::kill(runner, SIGCONT);
        return has_timer;
    }));
    const fs::path process = fmt::format("/proc/{}", runner);
    EXPECT_THAT(read_file(process / "status"), ::testing::HasSubstr("Seccomp:\t2"));
    EXPECT_THAT(read_file(process / "maps"), ::testing::Not(::testing::HasSubstr("segment")));
    for (const auto& file : fs::directory_iterator(process / "fd")) EXPECT_FALSE(fs::is_socket(file.path()));
    ASSERT_TRUE(succeeded(run({"cancel", job})));
    EXPECT_TRUE(eventually([&] { return !is_running(runner); }));
}

TEST_F(FromInputs, NothingThatAWitnessProgramStartsOutlivesIt) {
    const fs::path program = scratch_ / "generator", child = scratch_ / "child";
    write_file(program, fmt::format("#!/bin/sh\nsetsid sh -c 'sleep 500 & echo $! >\"$0\"' '{}'\ncat '{}' >\"$2\"\n",
                                    child.string(), tiny_.witness.string()));
    fs::permissions(program, fs::perms::owner_all);
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", tiny_.key, "--witness-program", program})));
    ASSERT_TRUE(succeeded(result(submit({"c", input_with("{}")}))));
    EXPECT_FALSE(is_running(std::stoi(read_file(child))));
}

TEST_F(FromInputs, AnInputThatTheBudgetCannotHoldFailsOnlyItself) {
    configure("memory_budget: 128 MiB\n");
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", circuit_.key, "--wasm", wasm_})));
    std::string values;
    for (int count = 0; count < 100'000; ++count) values += "1,";
    EXPECT_TRUE(failed(result(submit({"c", input_with(R"({"sq":1,"a":[)" + values + "1]}")})), 2, "100001 values"));
    for (int doublings = 0; doublings < 5; ++doublings) values += values;
    EXPECT_TRUE(failed(result(submit({"c", input_with(R"({"sq":1,"a":[)" + values + "1]}")})), 1, "its large input"));
    EXPECT_TRUE(succeeded(result(submit({"c", good_}))));
}

}  // namespace
}  // namespace millrace::testing

#include <gmock/gmock.h>

#include "tests/integration/versions.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;

class CircomFiles : public Programs {
protected:
    std::string file_named(const std::string& name, const std::string& content) const {
        write_file(scratch_ / name, content);
        return scratch_ / name;
    }
    static std::string older(const std::string& name) { return data_path("older/" + name); }
    static std::string logging(const std::string& name) { return data_path("edge/assert_log_bn/" + name); }
    /// Its last signal, `sq`, is off by one.
    [[nodiscard]] std::string wrong_witness() const {
        std::string witness = read_file(circuit_.witness);
        witness[witness.size() - 32] ^= 1;
        return file_named("wrong.wtns", witness);
    }
    const Case circuit_ = Case::edge("assert_log_bn");
    const std::string wasm_ = logging("circuit.wasm"), good_ = logging("input.json"), symbols_ = logging("circuit.sym");
};

TEST_F(CircomFiles, ModulesOfEveryCompilerGiveTheSameWitnessAndRefuseTheSameMistakes) {
    for (const char* name : {"circom_05.wasm", "no_input_size.wasm", "print_debug.wasm"}) {
        SCOPED_TRACE(name);
        EXPECT_EQ(run({"witness", older(name), older("area.json"), "-"}).out, read_file(older("area.wtns")));
        for (const char* input : {R"({"side":[4,9]})", R"({"side":[4],"extra":6})", R"({"side":[4,9,1],"extra":6})",
                                  R"({"side":[4,9],"extra":[6,7]})", R"({"side":[4,9],"extra":6,"more":1})",
                                  R"({"side":[4,9,6]})", R"({"side":["1e3",9],"extra":6})"})
            EXPECT_TRUE(failed(run({"witness", older(name), file_named("input.json", input), proof_}), 2, "input.json"))
                << input;
    }
    EXPECT_TRUE(no_outputs());
}

TEST_F(CircomFiles, AModuleThatWouldNeverRunForLackOfInputsGivesNoWitness) {
    EXPECT_TRUE(
        failed(run({"witness", older("no_inputs.wasm"), file_named("input.json", "{}"), proof_}), 2, "no input"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(CircomFiles, VerifyReadsOldKeysAndPaddedJson) {
    const auto padded = [&](const char* name) {
        return file_named(name, read_file(older(name)) + std::string(40, '\0'));
    };
    EXPECT_EQ(run({"verify", older("vkey.json"), padded("public.json"), padded("proof.json")}).out, "valid\n");
    EXPECT_TRUE(
        failed(run({"verify", older("vkey.json"), file_named("public.json", R"(["1"])"), older("proof.json")}), 1, ""));
    EXPECT_TRUE(failed(run({"verify", older("vkey.json"),
                            file_named("public.json", read_file(padded("public.json")) + "x"), older("proof.json")}),
                       2, "public.json"));
}

TEST_F(CircomFiles, AdviceFitsTheMistake) {
    EXPECT_TRUE(failed(run({"witness", older("print_debug.wasm"),
                            file_named("input.json", R"({"side[0]":4,"side[1]":9,"extra":6})"), proof_}),
                       2, R"("side": [)"));
    EXPECT_TRUE(failed(run({"prove", circuit_.key, good_, proof_, publics_}), 2, "millrace fullprove"));
    EXPECT_TRUE(failed(run({"export", "solidityverifier", "a.zkey", "b.sol"}), 2, "solidityverifier a.zkey b.sol"));
    configure("witness_memory: 16MiB\n");
    const std::string program = file_named("greedy", "#!/bin/sh\nexec dd if=/dev/zero of=/dev/null bs=64M count=1\n");
    fs::permissions(program, fs::perms::owner_all);
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "c", tiny_.key, "--witness-program", program})));
    EXPECT_TRUE(failed(result(submit({"c", good_})), 1, "witness_memory"));
}

TEST_F(CircomFiles, ADashIsStandardOutput) {
    const Outcome outcome = run({"prove", tiny_.key, tiny_.witness, "-", publics_});
    ASSERT_TRUE(succeeded(outcome));
    write_file(proof_, outcome.out);
    EXPECT_TRUE(outputs_verify(tiny_));
    EXPECT_FALSE(fs::exists("-"));
    EXPECT_TRUE(succeeded(run({"prove", tiny_.key, tiny_.witness, proof_, "--", publics_})));
    EXPECT_TRUE(failed(run({"prove", tiny_.key, tiny_.witness, file_named("module", read_file(wasm_)), publics_}), 2,
                       "overwrite a .wasm"));
}

TEST_F(CircomFiles, SymbolsNameTheMissingInputAndTheSignalsOfAFailedConstraint) {
    const std::string partial = file_named("partial.json", R"({"a":7})");
    EXPECT_TRUE(failed(run({"witness", wasm_, partial, proof_, "--sym", symbols_}), 2, "sq"));
    EXPECT_TRUE(failed(run({"fullprove", partial, wasm_, circuit_.key, proof_, publics_, "--sym", symbols_}), 2, "sq"));
    EXPECT_TRUE(failed(
        run({"prove", circuit_.key, wrong_witness(), proof_, publics_, "--r1cs", circuit_.r1cs, "--sym", symbols_}), 1,
        "main.sq"));
    // Nothing reads the file while all goes well.
    EXPECT_TRUE(succeeded(run(prove(circuit_, {"--sym", file_named("junk.sym", "junk")}))));
}

TEST_F(CircomFiles, CheckAcceptsEveryRightWitnessAndNamesTheConstraintOfAWrongOne) {
    for (const auto& entry : fs::directory_iterator(data_path("edge")))
        EXPECT_EQ(run({"check", entry.path() / "circuit.r1cs", entry.path() / "witness.wtns"}).out, "valid\n") << entry;
    const Outcome outcome = run({"check", circuit_.r1cs, wrong_witness(), "--sym", symbols_});
    EXPECT_TRUE(failed(outcome, 1, ""));
    EXPECT_THAT(outcome.out, ::testing::AllOf(HasSubstr("constraint 0 "), HasSubstr("main.a, main.sq"),
                                              HasSubstr("violates 2 of 2")));
    EXPECT_TRUE(failed(run({"check", Case::edge("bus_bn").r1cs, circuit_.witness}), 2, "same circuit"));
    for (const char* name : {"private_plus_r.wtns", "wire0_zero.wtns", "truncated.wtns"})
        EXPECT_TRUE(failed(run({"check", tiny_.r1cs, data_path("bad") / name}), 2, name));
}

TEST_F(CircomFiles, ASampleKeepsAStaleModuleFromGoingLive) {
    const fs::path edited = key_after_an_edit(circuit_, bin_ / "millrace", scratch_ / "edited");
    up();
    const Words add{"circuit", "add", "c", "--wasm", wasm_, "--sample", good_, "--replace"};
    const auto with_key = [&](const fs::path& key) {
        Words words = add;
        words.push_back(key);
        return run(words);
    };
    EXPECT_TRUE(failed(with_key(edited), 1, "belong together"));
    EXPECT_TRUE(status().circuits.empty());
    ASSERT_TRUE(succeeded(with_key(circuit_.key)));
    EXPECT_TRUE(failed(with_key(edited), 1, "belong together"));
    EXPECT_TRUE(succeeded(result(submit({"c", good_}))));
    EXPECT_TRUE(outputs_verify(circuit_));
    EXPECT_TRUE(failed(run({"fullprove", good_, wasm_, edited, proof_, publics_}), 1, "belong together"));
    EXPECT_TRUE(
        failed(run({"fullprove", "--circuit", "c", good_, wasm_, edited, proof_, publics_}), 1, "belong together"));
    EXPECT_TRUE(failed(run({"circuit", "add", "c", circuit_.key, "--sample",
                            file_named("bad.json", R"({"a":200,"sq":1})"), "--priority", "low"}),
                       1, "assert"));
    EXPECT_EQ(status().circuits.at(0).priority, protocol::Priority::normal);
    EXPECT_EQ(std::ranges::count(run({"jobs", "--all"}).out, '\n'), 2);
}

class StandInProver : public Programs {
protected:
    [[nodiscard]] Outcome prove_with(const fs::path& key, const fs::path& witness) const {
        Words environment = environment_;
        environment.push_back("MILLRACE_DIR=" + cluster_.string());
        return Process(bin_ / "millrace-prover", {key, witness, proof_, publics_}, environment).finish();
    }
    void expect_silent_proof(const Case& circuit) {
        const Outcome outcome = prove_with(circuit.key, circuit.witness);
        ASSERT_TRUE(succeeded(outcome));
        EXPECT_EQ(outcome.out + outcome.err, "");
        EXPECT_TRUE(outputs_verify(circuit));
    }
};

TEST_F(StandInProver, IsSilentEvenWhenItFallsBackToTheCpu) {
    set_config("");
    environment_.emplace_back("CUDA_VISIBLE_DEVICES=");
    expect_silent_proof(tiny_);
    EXPECT_TRUE(failed(prove_with(tiny_.key, data_path("bad/unsatisfied.wtns")), 1, "does not satisfy"));
    EXPECT_TRUE(failed(prove_with(tiny_.witness, tiny_.key), 1, "right order"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(StandInProver, UsesAResidentKeyAndOtherwiseProvesAlone) {
    up();
    add("tiny", tiny_);
    fs::copy_file(tiny_.key, scratch_ / "copy.zkey");
    expect_silent_proof({scratch_ / "copy.zkey", tiny_.witness, tiny_.r1cs, tiny_.vkey});
    EXPECT_EQ(status().load.proved_jobs, 1U);
    EXPECT_TRUE(failed(prove_with(tiny_.key, data_path("bad/unsatisfied.wtns")), 1, "does not satisfy"));

    expect_silent_proof(with_another_key(tiny_, bin_ / "millrace", scratch_ / "other"));
    ASSERT_TRUE(succeeded(run({"drain"})));
    expect_silent_proof(tiny_);
    EXPECT_EQ(status().load.proved_jobs, 1U);
    EXPECT_EQ(status().circuits.size(), 1U);
}

TEST_F(StandInProver, ProveTakesACircuitsNameWithOrWithoutItsFiles) {
    EXPECT_TRUE(succeeded(run(prove(tiny_, {"--circuit", "tiny"}))));
    EXPECT_TRUE(outputs_verify(tiny_));
    up();
    add("tiny", tiny_);
    for (const Words& words :
         {prove(tiny_, {"--circuit", "tiny"}), Words{"prove", "--circuit", "tiny", tiny_.witness, proof_, publics_}}) {
        EXPECT_TRUE(succeeded(run(words)));
        EXPECT_TRUE(outputs_verify(tiny_));
    }
    // A name never stands in for the key that was given.
    const Case other = with_another_key(tiny_, bin_ / "millrace", scratch_ / "other");
    EXPECT_TRUE(succeeded(run(prove(other, {"--circuit", "tiny"}))));
    EXPECT_TRUE(outputs_verify(other));
    EXPECT_EQ(status().load.proved_jobs, 2U);
    EXPECT_TRUE(failed(
        run({"prove", "--circuit", "tiny", data_path("bad/unsatisfied.wtns"), proof_, publics_, "--r1cs", tiny_.r1cs}),
        1, "constraint 0"));
}

}  // namespace

}  // namespace millrace::testing

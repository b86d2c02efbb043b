#include <gmock/gmock.h>

#include "tests/http/served.hpp"
#include "tests/integration/polynomial_cases.hpp"
#include "tests/integration/versions.hpp"

namespace millrace::testing {
namespace {

class OneCall : public Served {
protected:
    void add_main(const std::string& name, const fs::path& key) {
        ASSERT_TRUE(succeeded(run({"circuit", "add", name, key, "--wasm", folder_ / "circuit.wasm"})));
    }
    /// `settings` are further variables of the environment.
    void expect_node_programs_to_run(const Case& circuit, Words settings) {
        if (!fs::exists(MILLRACE_SOURCE_DIR "/tests/oracle/node_modules/snarkjs"))
            GTEST_SKIP() << "snarkjs is not installed; `make test` installs it";
        const fs::path folder = circuit.key.parent_path();
        settings.insert(settings.end(), {"MILLRACE_BIN_DIR=" + bin_.string(), "MILLRACE_DIR=" + cluster_.string(),
                                         fs::path(MILLRACE_SOURCE_DIR) / "tests/node/run", scratch_ / folder.filename(),
                                         folder, proof_, publics_});
        EXPECT_TRUE(succeeded(Process("/usr/bin/env", settings, environment_).finish()));
        EXPECT_TRUE(outputs_verify(circuit));
    }
    const Case circuit_ = Case::edge("assert_log_bn");
    const fs::path folder_ = circuit_.key.parent_path();
    const std::string good_ = read_file(folder_ / "input.json");
};

TEST_F(OneCall, GivesAProofThatTheServedKeyVerifies) {
    serve();
    add_main("main", circuit_.key);
    const WebReply reply = post("/v1/prove?circuit=main", good_);
    ASSERT_EQ(reply.status, 200) << reply.body;
    EXPECT_EQ(reply.at({"public", "0"}), "343");
    EXPECT_EQ(reply.at({"key_sha256"}), sha256_of(circuit_.key));
    const std::string proof = get(path_of(reply) + "/proof").body, key = get("/v1/circuits/main/vkey").body;
    EXPECT_THAT(proof, ::testing::HasSubstr(reply.at({"proof", "pi_c", "0"})));
    write_file(proof_, proof);
    write_file(publics_, R"(["343"])");
    write_file(scratch_ / "served.json", key);
    EXPECT_TRUE(outputs_verify({.vkey = scratch_ / "served.json"}));

    const auto verdict = [&](const Words& parts) {
        return post("/v1/verify", multipart_body(parts), multipart_header);
    };
    EXPECT_THAT(verdict({key, R"(["343"])", proof}).body, ::testing::ContainsRegex(R"("valid": ?true)"));
    EXPECT_THAT(verdict({key, R"(["344"])", proof}).body, ::testing::ContainsRegex(R"("valid": ?false)"));
    EXPECT_EQ(verdict({key, "{", proof}).error(), "422 bad_input");
    EXPECT_EQ(verdict({key, proof}).error(), "400 bad_request");
}

TEST_F(OneCall, TheCodeSaysWhoseFaultAnErrorIs) {
    serve();
    add_main("main", circuit_.key);
    add_main("stale", key_after_an_edit(circuit_, bin_ / "millrace", scratch_ / "edited"));
    ASSERT_TRUE(succeeded(run({"circuit", "add", "setup", small_ptau("bn254")})));
    EXPECT_EQ(post("/v1/prove?circuit=main", R"({"a":7})").error(), "422 bad_input");
    EXPECT_EQ(post("/v1/prove?circuit=main", R"({"a":200,"sq":40000})").error(), "422 unsatisfied");
    EXPECT_EQ(post("/v1/prove?circuit=tiny", read_file(data_path("bad/unsatisfied.wtns"))).error(), "422 unsatisfied");
    EXPECT_EQ(post("/v1/prove?circuit=stale", good_).error(), "500 prover_failed");
    EXPECT_EQ(post("/v1/prove?circuit=absent", good_).error(), "404 no_such_circuit");
    EXPECT_EQ(post("/v1/prove?circuit=setup", std::string(32, '\1')).error(), "400 bad_request");
    EXPECT_EQ(get("/v1/circuits/absent/vkey").error(), "404 no_such_circuit");
    EXPECT_EQ(get("/v1/circuits/setup/vkey").status / 100, 4);
}

TEST_F(OneCall, ACallThatOutlastsItsWaitCanBeRepeatedForTheSameJob) {
    serve();
    const auto call = [&](const char* wait) {
        return post(fmt::format("/v1/prove?circuit=tiny&wait={}", wait), read_file(tiny_.witness),
                    "Idempotency-Key: once\r\n");
    };
    {
        const auto held = hold_jobs();
        EXPECT_EQ(call("10ms").error(), "409 unfinished");
    }
    EXPECT_EQ(call("60s").status, 200);
    EXPECT_EQ(status().load.proved_jobs, 1U);
}

TEST_F(OneCall, ASnarkjsProgramRunsOnThisHostWithOnlyItsImportChanged) { expect_node_programs_to_run(circuit_, {}); }

TEST_F(OneCall, ASnarkjsProgramRunsAgainstAUrlWithOnlyItsImportChanged) {
    serve_with_tokens();
    add_main("main", circuit_.key);
    expect_node_programs_to_run(circuit_, {fmt::format("MILLRACE_URL=http://127.0.0.1:{}", port_.number),
                                           fmt::format("MILLRACE_TOKEN={}", alice)});
}

TEST_F(OneCall, ASetupsJobsGiveTheOpeningsThatTheCommandPrints) {
    serve();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "setup", small_ptau("bn254")})));
    write_file(scratch_ / "scalars", random_scalars(50, 1));
    std::string line = run({"open", "--circuit", "setup", scratch_ / "scalars", "--at", "17"}).out;
    ASSERT_THAT(line, ::testing::EndsWith("}\n"));
    line.pop_back();
    EXPECT_THAT(get(path_of(post("/v1/jobs?circuit=setup&at=17", random_scalars(50, 1))) + "/result?wait=60s").body,
                ::testing::HasSubstr("\"results\": [" + line + "]"));
    for (const char* wrong : {"blob=true", "cells=true", "at=1&check=false"})
        EXPECT_EQ(post(std::string("/v1/jobs?circuit=setup&") + wrong, random_scalars(50, 1)).error(), "422 bad_input");
    EXPECT_EQ(post("/v1/jobs?circuit=tiny&at=1", read_file(tiny_.witness)).error(), "400 bad_request");
}

}  // namespace

}  // namespace millrace::testing

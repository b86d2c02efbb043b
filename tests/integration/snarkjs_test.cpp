#include "common/formats/json.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

class Snarkjs : public Programs {
protected:
    void SetUp() override {
        if (!fs::exists(MILLRACE_ORACLE_DIR "/node_modules/snarkjs")) {
            GTEST_SKIP() << "snarkjs is not installed; `make test` installs it";
        }
    }

    /// Keeps the output files for `expect_accepted`.
    void keep_outputs(const Case& circuit) {
        arguments_.push_back(circuit.vkey);
        for (const fs::path& output : {publics_, proof_}) {
            arguments_.push_back(scratch_ / std::to_string(arguments_.size()));
            fs::rename(output, arguments_.back());
        }
    }

    void expect_accepted(std::size_t proofs) {
        const Outcome outcome = Process("/usr/bin/env", arguments_, {}).finish();
        EXPECT_TRUE(succeeded(outcome));
        std::string verdicts;
        while (proofs-- > 0) verdicts += "true\n";
        EXPECT_EQ(outcome.out, verdicts);
    }

    Words arguments_{"node", MILLRACE_ORACLE_DIR "/verify_all.js"};
};

Words texts(const fs::path& json_array) {
    Words items;
    for (const Json& item : read_json(MappedFile(json_array)).items) items.push_back(item.text);
    return items;
}

TEST_F(Snarkjs, AcceptsWhatProveWritesForEveryEdgeCase) {
    std::size_t proofs = 0;
    for (const auto& entry : fs::directory_iterator(data_path("edge"))) {
        SCOPED_TRACE(entry.path());
        const Case circuit = Case::edge(entry.path().filename());
        const Outcome outcome = run(prove(circuit, {"--vectors", ++proofs % 3 == 0 ? "plain" : "packed"}));
        ASSERT_TRUE(succeeded(outcome));
        EXPECT_EQ(outcome.out + outcome.err, "");
        EXPECT_EQ(texts(publics_), texts(entry.path() / "public.json"));
        keep_outputs(circuit);
    }
    expect_accepted(proofs);
}

TEST_F(Snarkjs, AcceptsJobsOfSeveralPartitionsFromSeveralWorkersInBothForms) {
    const Case large = Case::generated(scratch_.path()), other = Case::edge("multidim_bls");
    for (const std::string form : {"packed", "plain"}) {
        configure("synth_workers: 3\nsynthesis_slots: 3\nworkers_per_device: 2\nsegment_size: 132 KiB\nvectors: " +
                  form);
        up(5);
        add("large", large);
        add("other", other);
        const std::string first = submit({"large", large.witness, large.witness, large.witness, large.witness});
        const std::string second = submit({"other", other.witness, other.witness, "--priority", "high"});
        ASSERT_TRUE(succeeded(result(first)));
        keep_outputs(large);
        ASSERT_TRUE(succeeded(result(second)));
        keep_outputs(other);

        const protocol::Status after = status();
        for (const protocol::WorkerStatus& worker : after.workers) EXPECT_GT(worker.completed, 0U);
        EXPECT_GT(after.load.segments, 6U);
        EXPECT_EQ(after.load.leased_segments, 0U);
        TearDown();
    }
    expect_accepted(12);
}

}  // namespace
}  // namespace millrace::testing

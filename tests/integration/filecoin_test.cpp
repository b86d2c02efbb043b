// Filecoin's requests, through the commands.
#include <csignal>

#include "common/filecoin/shape.hpp"
#include "tests/integration/filecoin_cases.hpp"

namespace millrace::testing {
namespace {

class FilecoinCommands : public Programs {
protected:
    void SetUp() override { ASSERT_TRUE(succeeded(run(WindowCase::setup(key_)))); }

    /// Against rust-fil-proofs's inputs, whatever the job said that they were.
    ::testing::AssertionResult proves_the_window() {
        window_.write_publics(publics_);
        return outputs_verify({.vkey = scratch_ / "window.vk"});
    }

    void add_window() { ASSERT_TRUE(succeeded(run({"circuit", "add", "window", key_, "--filecoin", "wpost-2k"}))); }

    [[nodiscard]] std::string priority_of(const std::string& job) const {
        const Json listed = parse_json(run({"jobs", job, "--json"}).out, "the job");
        return listed.find("priority")->text;
    }

    /// The case's request, with one text in it replaced.
    [[nodiscard]] WindowCase edited(const std::string& from, const std::string& to) const {
        WindowCase changed = window_;
        std::string text = read_file(window_.request);
        write_file(changed.request = scratch_ / "request.json", text.replace(text.find(from), from.size(), to));
        return changed;
    }

    const WindowCase window_;
    const fs::path key_ = scratch_ / "window.params";
};

TEST_F(FilecoinCommands, ProveGivesAProofOfTheInputsThatTheChainDerives) {
    ASSERT_TRUE(succeeded(run(window_.after({"filecoin", "prove", key_, proof_}))));
    EXPECT_EQ(fs::file_size(proof_), 192);
    EXPECT_TRUE(proves_the_window());
}

TEST_F(FilecoinCommands, ProveRefusesWhatDoesNotBelongTogetherAndWritesNothing) {
    const Words prove{"filecoin", "prove", key_, proof_};
    EXPECT_TRUE(failed(run(edited("609b", "709b").after(prove)), 2, "the chain asks for node"));
    EXPECT_TRUE(failed(run({"filecoin", "prove", key_, proof_, window_.payloads[0]}), 2, "--request"));
    EXPECT_TRUE(failed(run(WindowCase("winning-2k").after(prove)), 2, "is not a key for winning-2k"));
    EXPECT_TRUE(failed(run(WindowCase("window-32k").after(prove)), 2, "it has 22151 wires"));
    EXPECT_TRUE(failed(run(window_.after({"filecoin", "prove", tiny_.key, proof_})), 2, "is not a .params"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(FilecoinCommands, ProveWithoutAProofsPathDoesNotOverwriteAPayload) {
    const fs::path payload = scratch_ / "first.bin";
    fs::copy_file(window_.payloads[0], payload);
    EXPECT_TRUE(failed(run({"filecoin", "prove", key_, payload, window_.payloads[1], "--request", window_.request}), 2,
                       "Name PROOF before the payloads"));
    EXPECT_EQ(read_file(payload), read_file(window_.payloads[0]));
}

TEST_F(FilecoinCommands, AKeyWhoseSectionsDoNotFitTheDensitiesIsRefused) {
    // B1 and B2 are the last arrays, and each follows its count. This takes the last point from both.
    constexpr std::size_t points = 16029, g1_bytes = 96, g2_bytes = 192;
    std::string key = read_file(key_);
    const std::size_t b2 = key.size() - points * g2_bytes, b1 = b2 - 4 - points * g1_bytes;
    --key[b1 - 1];
    --key[b2 - 1];
    key.resize(key.size() - g2_bytes);
    write_file(key_, key.erase(b2 - 4 - g1_bytes, g1_bytes));
    up();
    EXPECT_TRUE(
        failed(run({"circuit", "add", "window", key_, "--filecoin", "wpost-2k"}), 2, "16029 wires in B, not 16028"));
    EXPECT_TRUE(status().circuits.empty());
}

TEST_F(FilecoinCommands, ExportedFilesProveWithTheSameKey) {
    const fs::path wtns = scratch_ / "w.wtns", r1cs = scratch_ / "c.r1cs";
    ASSERT_TRUE(succeeded(run(window_.after({"filecoin", "export", "--wtns", wtns, "--r1cs", r1cs}))));
    EXPECT_EQ(fs::status(wtns).permissions(), fs::perms(0600));
    ASSERT_TRUE(succeeded(run({"prove", key_, wtns, proof_, publics_, "--r1cs", r1cs})));
    EXPECT_TRUE(proves_the_window());
    EXPECT_TRUE(
        failed(run(window_.after({"filecoin", "export", "--partition", "1", "--wtns", wtns})), 2, "only partition 0"));
    EXPECT_TRUE(failed(run(window_.after({"filecoin", "export", "--wtns", key_})), 2, "would overwrite"));
}

TEST_F(FilecoinCommands, AJobIsStoredCanBeCancelledAndOutlastsARestart) {
    up();
    add_window();
    ::kill(pids(protocol::Role::gpu).at(0), SIGSTOP);
    const std::string unwanted = submit(window_.after({"window"})),
                      job = submit(window_.after({"window", "--id", "one"}));
    ASSERT_TRUE(succeeded(run({"cancel", unwanted})));
    kill_cluster();
    up();
    EXPECT_TRUE(failed(result(unwanted), 1, "cancelled"));
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(proves_the_window());
    EXPECT_EQ(submit(window_.after({"window", "--id", "one"})), job);
    EXPECT_EQ(status().circuits.at(0).filecoin, "wpost-2k");
}

TEST_F(FilecoinCommands, AWindowIsHighUnlessItsRequestOrTheCommandSaysOtherwise) {
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "window", key_})));
    EXPECT_TRUE(failed(run(window_.after({"submit", "window"})), 2, "was not added with --filecoin"));
    add_window();
    EXPECT_EQ(priority_of(submit(edited("\"priority\"", "\"remark\"").after({"window"}))), "high");
    EXPECT_EQ(priority_of(submit(edited("HIGH", "LOW").after({"window"}))), "low");
    EXPECT_EQ(priority_of(submit(window_.after({"window", "--priority", "critical"}))), "critical");
    EXPECT_TRUE(failed(run(WindowCase("winning-2k").after({"submit", "window"})), 2, "but the circuit is wpost-2k"));
    EXPECT_TRUE(failed(run({"submit", "window", window_.payloads[0]}), 2, "need --request"));
}

TEST_F(FilecoinCommands, AKeyInTheParameterFolderIsAddedWhenItIsFirstNamed) {
    const fs::path folder = scratch_ / "params", name = filecoin::Shape::parse("wpost-2k").key_file_name();
    fs::create_directory(folder);
    configure("filecoin_params: " + folder.string() + "\n");
    up();
    EXPECT_TRUE(failed(run(window_.after({"submit", "wpost-2k"})), 1, name));
    fs::rename(key_, folder / name);
    ASSERT_TRUE(succeeded(result(submit(window_.after({"wpost-2k"})))));
    EXPECT_TRUE(proves_the_window());
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "wpost-2k"})));
    ASSERT_TRUE(succeeded(run({"circuit", "preload", "wpost-2k"})));
    EXPECT_EQ(status().circuits.at(0).priority, protocol::Priority::high);
}

TEST_F(FilecoinCommands, BenchVerifiesItsProofsAndReportsASynthesis) {
    const Outcome whole = run({"bench", "--filecoin", "wpost-2k", "--key", key_, "--runs", "1", "--backend", "cpu"});
    EXPECT_TRUE(succeeded(whole));
    EXPECT_THAT(whole.out, ::testing::HasSubstr("all 2 proofs verify"));
    const Json figures =
        parse_json(run({"bench", "--filecoin", "porep-2k", "--synthesis", "--json"}).out, "the figures");
    EXPECT_EQ(figures.find("rows")->text, "2687921");
    EXPECT_GT(std::stod(figures.find("core_seconds")->text), 0);
    EXPECT_NEAR(std::stod(figures.find("bytes")->text), 3 * 2'687'921 + 3e6, 2e6);
}

}  // namespace
}  // namespace millrace::testing

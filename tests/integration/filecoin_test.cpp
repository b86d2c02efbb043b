// Filecoin's requests, through the commands.
#include <csignal>
#include <future>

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

TEST_F(FilecoinCommands, AnOutputWhosePathIsForgottenDoesNotOverwriteAPayload) {
    const fs::path payload = scratch_ / "first.bin";
    fs::copy_file(window_.payloads[0], payload);
    for (Words words : {Words{"filecoin", "prove", key_}, Words{"filecoin", "prove", key_, proof_, "--public"},
                        Words{"filecoin", "prove", key_, proof_, "--timings"}, Words{"filecoin", "export", "--wtns"},
                        Words{"filecoin", "export", "--r1cs"}}) {
        words.insert(words.end(), {payload, window_.payloads[1], "--request", window_.request});
        EXPECT_TRUE(failed(run(words), 2, "Name the output before the payloads"));
        ASSERT_EQ(read_file(payload), read_file(window_.payloads[0]));
    }
    EXPECT_TRUE(failed(run(window_.after({"filecoin", "prove", payload, key_})), 2, "The order is KEY PROOF"));
}

TEST_F(FilecoinCommands, AddingAKeyAgainWithAWrongFlagLeavesItsCircuit) {
    const fs::path r1cs = scratch_ / "c.r1cs";
    ASSERT_TRUE(succeeded(run(window_.after({"filecoin", "export", "--r1cs", r1cs}))));
    up();
    add_window();
    EXPECT_TRUE(failed(run({"circuit", "add", "window", key_, "--filecoin", "wpost-8m"}), 2, "22151 wires"));
    EXPECT_TRUE(failed(run({"circuit", "add", "window", key_, "--r1cs", r1cs}), 2, "takes no .r1cs"));
    const std::string job = submit(window_.after({"window"}));
    kill_cluster();
    up();
    ASSERT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(proves_the_window());
    EXPECT_EQ(status().circuits.at(0).filecoin, "wpost-2k");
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

class ParameterFolder : public FilecoinCommands {
protected:
    void SetUp() override {
        FilecoinCommands::SetUp();
        fs::create_directory(folder_key_.parent_path());
        configure("filecoin_params: " + folder_key_.parent_path().string() + "\n");
        up();
    }

    ::testing::AssertionResult proves_a_window() {
        const ::testing::AssertionResult proved = succeeded(result(submit(window_.after({"wpost-2k"}))));
        return proved ? proves_the_window() : proved;
    }

    const fs::path folder_key_ = scratch_ / "params" / filecoin::Shape::parse("wpost-2k").key_file_name();
};

TEST_F(ParameterFolder, AKeyIsAddedWhenItIsFirstNamed) {
    EXPECT_TRUE(failed(run(window_.after({"submit", "wpost-2k"})), 1, folder_key_));
    EXPECT_TRUE(failed(run(window_.after({"submit", "wpost-2k", "--id", "one"})), 1, folder_key_));
    fs::rename(key_, folder_key_);
    EXPECT_TRUE(proves_a_window());
    ASSERT_TRUE(succeeded(run({"circuit", "remove", "wpost-2k"})));
    std::vector<std::future<Outcome>> preloads(4);
    for (auto& each : preloads) each = std::async([&] { return run({"circuit", "preload", "wpost-2k"}); });
    for (auto& each : preloads) EXPECT_TRUE(succeeded(each.get()));
    EXPECT_EQ(status().circuits.at(0).priority, protocol::Priority::high);
    EXPECT_TRUE(failed(run(WindowCase::setup(folder_key_)), 2, "does not replace it"));
}

TEST_F(ParameterFolder, NoJobIsAcceptedForADamagedKey) {
    std::string damaged = read_file(key_);
    damaged[damaged.size() - 10] ^= 1;
    write_file(folder_key_, damaged);
    EXPECT_TRUE(failed(run(window_.after({"submit", "wpost-2k"})), 2, "off the curve"));
    EXPECT_EQ(run({"jobs", "--all", "--json"}).out, "[]\n");
    fs::rename(key_, folder_key_);
    EXPECT_TRUE(proves_a_window());
}

TEST_F(ParameterFolder, AKeyThatIsReplacedWhileTheClusterIsDownIsTakenUp) {
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", "--filecoin", "wpost-2k", "--seed", "2", folder_key_})));
    ASSERT_TRUE(succeeded(run({"circuit", "preload", "wpost-2k"})));
    kill_cluster();
    fs::rename(key_, folder_key_);
    up();
    EXPECT_TRUE(proves_a_window());
    fs::remove(folder_key_);
    EXPECT_TRUE(proves_a_window());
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

#include <gmock/gmock.h>
#include <csignal>

#include "client/client.hpp"
#include "tests/integration/versions.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;

class Replacing : public Programs {
protected:
    [[nodiscard]] Outcome replace(const fs::path& key) const {
        return run({"circuit", "add", "main", key, "--replace"});
    }
    [[nodiscard]] std::string key_of(const std::string& job) const {
        return client::Client(protocol::Address(cluster_), {}).list_jobs({.only = job}).at(0).key_sha256;
    }

    ::testing::AssertionResult proves_with(const Case& circuit, const std::string& name = "main") {
        const auto outcome = succeeded(result(submit({name, circuit.witness})));
        return outcome ? outputs_verify(circuit) : outcome;
    }

    /// It has a point that is off the curve, which the sizes in its header do not show.
    [[nodiscard]] fs::path damaged_key() const {
        std::string bytes = read_file(next_.key);
        const std::string alpha = bytes.substr(124, 32);
        bytes.replace(124, 32, std::string(alpha.rbegin(), alpha.rend()).replace(31, 1, 1, '\0'));
        write_file(scratch_ / "damaged.zkey", bytes);
        return scratch_ / "damaged.zkey";
    }

    const Case next_ = with_another_key(tiny_, bin_ / "millrace", scratch_ / "next");
};

TEST_F(Replacing, AcceptedJobsFinishOnTheOldKeyEvenAcrossACrashAndEachNamesItsKey) {
    use_fake_gpu();
    up();
    add("main", tiny_);
    set_fault("stall");
    const std::string old_job = submit({"main", tiny_.witness, "--id", "order-1"});
    EXPECT_TRUE(failed(run({"circuit", "add", "main", next_.key}), 1, "Give --replace"));
    ASSERT_TRUE(succeeded(replace(next_.key)));
    const std::string new_job = submit({"main", tiny_.witness});
    EXPECT_EQ(submit({"main", tiny_.witness, "--id", "order-1"}), old_job);
    kill_cluster();
    set_fault("none");
    up();
    for (const auto& [job, circuit] : {std::pair(old_job, tiny_), std::pair(new_job, next_)}) {
        ASSERT_TRUE(succeeded(run({"result", job, proof_, publics_, "--timings", scratch_ / "timings.json"})));
        EXPECT_TRUE(outputs_verify(circuit));
        EXPECT_EQ(key_of(job), sha256_of(circuit.key));
        EXPECT_THAT(read_file(scratch_ / "timings.json"), HasSubstr(sha256_of(circuit.key)));
    }
    EXPECT_TRUE(
        eventually([&] { return std::distance(fs::directory_iterator(cluster_ / "state/circuits"), {}) == 1; }));
}

TEST_F(Replacing, TheOldKeyTakesJobsWhileTheNewOneLoadsAndStaysIfThatIsCutShort) {
    up();
    add("main", tiny_);
    const pid_t worker = pids(protocol::Role::gpu).at(0);
    ::kill(worker, SIGSTOP);
    const std::uint64_t used_bytes = status().load.used_bytes;
    Process replacing = start({"circuit", "add", "main", next_.key, "--replace"});
    ASSERT_TRUE(eventually([&] { return status().load.used_bytes > used_bytes; }));
    EXPECT_EQ(key_of(submit({"main", tiny_.witness})), sha256_of(tiny_.key));
    EXPECT_EQ(status().circuits.size(), 1U);
    replacing.signal(SIGKILL);
    replacing.finish();
    kill_cluster();
    up();
    EXPECT_TRUE(proves_with(tiny_));
}

TEST_F(Replacing, AReplacementThatFailsChangesNothing) {
    up();
    add("main", tiny_);
    EXPECT_TRUE(failed(replace(damaged_key()), 2, "damaged.zkey"));
    EXPECT_THAT(status().events.back().text, HasSubstr("a new version of circuit 'main' failed"));
    EXPECT_TRUE(proves_with(tiny_));
    kill_cluster();
    up();
    EXPECT_TRUE(proves_with(tiny_));
}

TEST_F(Replacing, AnotherKeyNeitherInheritsNorSilentlyLosesTheWitnessSource) {
    const Case circuit = Case::edge("assert_log_bn"),
               other = with_another_key(circuit, bin_ / "millrace", scratch_ / "other");
    const fs::path wasm = circuit.key.parent_path() / "circuit.wasm";
    up();
    ASSERT_TRUE(succeeded(run({"circuit", "add", "main", circuit.key, "--wasm", wasm})));
    EXPECT_TRUE(failed(replace(other.key), 2, "without --wasm"));
    EXPECT_TRUE(succeeded(run({"circuit", "add", "main", other.key, "--wasm", wasm, "--replace"})));
    EXPECT_TRUE(proves_with(other));
}

class Declaring : public Replacing {
protected:
    void declare(const std::map<std::string, fs::path>& keys) {
        std::string yaml = "circuits:\n";
        for (const auto& [name, key] : keys) yaml += fmt::format("  {}:\n    key: {}\n", name, key.string());
        configure(yaml);
    }

    void up_and_ready() {
        up();
        ASSERT_TRUE(eventually([&] { return status().health.is_ready(); }));
    }

    [[nodiscard]] Outcome reload() const { return run({"config", "reload", "--json"}); }
};

TEST_F(Declaring, AReloadAddsReplacesAndRemovesOnlyWhatIsDeclared) {
    fs::copy_file(tiny_.key, scratch_ / "live.zkey");
    declare({{"main", "live.zkey"}, {"old", tiny_.key}});
    up_and_ready();
    add("manual", tiny_);
    EXPECT_TRUE(proves_with(tiny_));
    EXPECT_TRUE(failed(replace(next_.key), 1, "the configuration declares"));
    EXPECT_TRUE(failed(run({"circuit", "remove", "main"}), 1, "the configuration declares"));
    EXPECT_THAT(reload().out, HasSubstr(R"("circuits": [])"));

    fs::copy_file(next_.key, scratch_ / "live.zkey", fs::copy_options::overwrite_existing);
    declare({{"main", "live.zkey"}, {"new", tiny_.key}});
    const std::string changes = reload().out;
    for (const char* change :
         {R"("main", "change": "replaced")", R"("new", "change": "added")", R"("old", "change": "removed")"})
        EXPECT_THAT(changes, HasSubstr(change));
    EXPECT_TRUE(proves_with(next_));

    kill_cluster();
    declare({{"main", "live.zkey"}});
    up_and_ready();
    EXPECT_TRUE(eventually([&] { return status().circuits.size() == 2; }));
    EXPECT_TRUE(proves_with(tiny_, "manual"));
}

TEST_F(Declaring, ABadDeclarationLosesNoCircuit) {
    declare({{"main", tiny_.key}});
    up_and_ready();
    declare({{"renamed", "misspelt.zkey"}});
    EXPECT_TRUE(failed(reload(), 2, "circuit 'renamed': cannot open"));
    EXPECT_TRUE(status().health.is_ready());
    declare({{"renamed", damaged_key()}});
    EXPECT_TRUE(failed(reload(), 1, "circuit 'renamed' did not load"));
    EXPECT_FALSE(status().health.is_ready());
    EXPECT_TRUE(proves_with(tiny_));
    declare({{"main", damaged_key()}});
    EXPECT_TRUE(failed(reload(), 1, "any earlier version of it stays"));
    EXPECT_TRUE(status().health.is_ready());
    EXPECT_EQ(status().health.name(), "degraded");
    EXPECT_TRUE(proves_with(tiny_));
    declare({{"main", tiny_.key}});
    EXPECT_TRUE(succeeded(reload()));
    EXPECT_EQ(status().health.name(), "healthy");
}

TEST_F(Declaring, ACoordinatorThatRestartsOnABadFileKeepsTheLastReload) {
    declare({{"main", tiny_.key}});
    up_and_ready();
    declare({{"main", next_.key}});
    ASSERT_TRUE(succeeded(reload()));
    for (const bool is_misspelt : {false, true}) {
        is_misspelt ? configure("circuts:\n") : declare({{"renamed", "missing.zkey"}});
        const pid_t coordinator = status().coordinator_pid;
        ::kill(coordinator, SIGKILL);
        ASSERT_TRUE(eventually([&] { return !is_running(coordinator) && status().health.is_ready(); }));
        EXPECT_TRUE(proves_with(next_));
    }
    const std::string report = run({"status"}).out;
    EXPECT_THAT(report, HasSubstr("the configuration file was refused"));
    EXPECT_THAT(report, HasSubstr("the last coordinator died"));
}

TEST_F(Declaring, AnEarlierReloadRemovesNothingForALaterOne) {
    declare({{"main", tiny_.key}, {"other", tiny_.key}});
    up_and_ready();
    const auto is_loading = [&](const std::string& name) {
        const auto circuits = status().circuits;
        return std::ranges::any_of(circuits, [&](const auto& circuit) { return circuit.name == name; });
    };
    const pid_t synth = pids(protocol::Role::synth).at(0);
    ::kill(synth, SIGSTOP);
    declare({{"main", tiny_.key}, {"other", next_.key}, {"mark", next_.key}});
    Process first = start({"config", "reload"});
    ASSERT_TRUE(eventually([&] { return is_loading("mark"); }));
    declare({{"renamed", damaged_key()}, {"other", tiny_.key}});
    Process second = start({"config", "reload"});
    ASSERT_TRUE(eventually([&] { return is_loading("renamed"); }));
    ::kill(synth, SIGCONT);
    EXPECT_THAT(first.finish().out, ::testing::Not(HasSubstr("removed")));
    EXPECT_TRUE(failed(second.finish(), 1, "did not load"));
    EXPECT_TRUE(proves_with(tiny_));
    EXPECT_TRUE(proves_with(tiny_, "other"));
}

}  // namespace

}  // namespace millrace::testing

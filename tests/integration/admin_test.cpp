#include <unistd.h>

#include <csignal>

#include <sstream>
#include "client/client.hpp"
#include "common/formats/json.hpp"
#include "tests/integration/harness.hpp"

namespace millrace::testing {
namespace {

using protocol::Role;
using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

class Admin : public Programs {
protected:
    Json json_of(const Outcome& outcome) {
        EXPECT_TRUE(succeeded(outcome));
        write_file(scratch_ / "answer.json", outcome.out);
        return read_json(MappedFile(scratch_ / "answer.json"));
    }

    Words ids_in(const Outcome& outcome) {
        Words ids;
        for (const Json& job : json_of(outcome).items) ids.push_back(job.find("job")->text);
        return ids;
    }

    std::string state_of(const std::string& job) { return json_of(run({"jobs", job, "--json"})).find("state")->text; }

    /// A cluster with the circuit "tiny", whose device holds on to its work until the fault is cleared.
    void up_stalling() {
        use_fake_gpu();
        up();
        add("tiny", tiny_);
        set_fault("stall");
    }

    std::string submit_and_stall() {
        const unsigned stalls = count("stalled");
        std::string job = submit({"tiny", tiny_.witness});
        EXPECT_TRUE(eventually([&] { return count("stalled") > stalls; }));
        return job;
    }
};

TEST_F(Admin, ListsJobsInPagesAndCancelsRunningWork) {
    up_stalling();
    const std::string first = submit_and_stall(),
                      second = submit({"tiny", tiny_.witness, tiny_.witness, "--priority", "low"}),
                      third = submit({"tiny", tiny_.witness});
    EXPECT_THAT(ids_in(run({"jobs", "--json"})), ElementsAre(third, second, first));
    const Outcome page = run({"jobs", "--limit", "2"});
    EXPECT_THAT(page.out, ContainsRegex(second + " +[^ ]+ +tiny +low +[a-z]+ +0/2 "));
    EXPECT_THAT(page.err, HasSubstr("--before " + second));
    EXPECT_THAT(ids_in(run({"jobs", "--before", second, "--json"})), ElementsAre(first));
    EXPECT_EQ(run({"jobs", "--limit", "3"}).err, "");
    EXPECT_EQ(state_of(first), "running");

    EXPECT_TRUE(succeeded(run({"cancel", first})));
    EXPECT_TRUE(failed(result(first), 1, "cancelled"));
    EXPECT_THAT(run({"jobs", first}).out, ContainsRegex("state +cancelled"));
    set_fault("none");
    for (const std::string& job : {second, third}) EXPECT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(succeeded(run({"cancel", third})));
    EXPECT_EQ(state_of(third), "proved");
    EXPECT_EQ(run({"jobs", "--json"}).out, "[]\n");
    EXPECT_THAT(ids_in(run({"jobs", "--all", "--json"})), ElementsAre(third, second, first));
    EXPECT_TRUE(failed(run({"jobs", "no\nsuch"}), 2, "no\\x0asuch"));
    EXPECT_TRUE(failed(run({"jobs", "--limit", "0"}), 2, "--limit"));
}

TEST_F(Admin, ADrainedClusterRefusesNewJobsAndWaitOutlastsARestart) {
    up_stalling();
    const std::string job = submit({"tiny", tiny_.witness, "--id", "a"});
    Process draining = start({"drain", "--wait"});
    ASSERT_TRUE(eventually([&] { return status().state == "draining"; }));
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness}), 1, "drain"));
    EXPECT_EQ(submit({"tiny", tiny_.witness, "--id", "a"}), job);

    ::kill(status().coordinator_pid, SIGKILL);
    ASSERT_TRUE(eventually([&] { return status().state == "draining"; }));
    EXPECT_TRUE(is_running(draining.pid()));
    set_fault("none");
    EXPECT_TRUE(succeeded(draining.finish()));
    EXPECT_EQ(state_of(job), "proved");
    EXPECT_TRUE(succeeded(run({"resume"})));
    EXPECT_TRUE(succeeded(result(submit({"tiny", tiny_.witness}))));
}

TEST_F(Admin, ADrainedWorkerFinishesItsWorkAndGetsNoMore) {
    up_stalling();
    const std::string worker = std::to_string(pids(Role::gpu).at(0)), held = submit_and_stall();
    Process draining = start({"drain", "--worker", worker, "--wait"});
    ASSERT_TRUE(eventually([&] { return run({"status"}).out.find("draining") != std::string::npos; }));
    const std::string later = submit({"tiny", tiny_.witness});
    set_fault("none");
    EXPECT_TRUE(succeeded(draining.finish()));
    EXPECT_TRUE(succeeded(result(held)));
    EXPECT_THAT(run({"status"}).out, ContainsRegex(worker + " +[^ ]+ +drained +0 +1 "));

    EXPECT_TRUE(succeeded(run({"resume", "--worker", worker})));
    EXPECT_TRUE(succeeded(result(later)));
    const Outcome stranger = run({"drain", "--worker", std::to_string(up_->pid())});
    EXPECT_FALSE(succeeded(stranger));
    EXPECT_THAT(stranger.err, HasSubstr(std::to_string(up_->pid())));
}

TEST_F(Admin, AnEvictedKeyReturnsWithAPreloadOrAJob) {
    up_stalling();
    set_fault("none");
    for (const bool preloads : {true, false}) {
        const unsigned loads = count("load");
        ASSERT_TRUE(succeeded(run({"circuit", "evict", "tiny"})));
        EXPECT_THAT(run({"circuit", "list"}).out, HasSubstr("evicted"));
        EXPECT_TRUE(
            succeeded(preloads ? run({"circuit", "preload", "tiny"}) : result(submit({"tiny", tiny_.witness}))));
        EXPECT_EQ(count("load"), loads + 1);
        EXPECT_EQ(status().circuits.at(0).state, "ready");
    }
    for (const char* command : {"preload", "evict"})
        EXPECT_TRUE(failed(run({"circuit", command, "other"}), 1, "no circuit"));
}

TEST_F(Admin, ChecksAConfigurationAndReloadsOnlyAGoodOne) {
    EXPECT_THAT(run({"config", "check"}).out, HasSubstr("is valid"));
    write_file(scratch_ / "other.yaml", "threads: 2\nthread: 3\n");
    EXPECT_TRUE(failed(run({"config", "check", scratch_ / "other.yaml"}), 2, "line 2"));
    write_file(scratch_ / "other.yaml", "http_listen: 0.0.0.0:8080\n");
    EXPECT_TRUE(failed(run({"--config", scratch_ / "other.yaml", "config", "check"}), 2, "tokens"));

    up_stalling();
    EXPECT_EQ(run({"config", "reload"}).out, "nothing has changed\n");
    set_config("max_queued_partitions: 1\nno_such_key: 1\n");
    EXPECT_TRUE(failed(run({"config", "reload"}), 2, "no_such_key"));
    for (int job = 0; job < 2; ++job) submit({"tiny", tiny_.witness});
    set_config("max_queued_partitions: 1\nthreads: 1\n");
    const Json changes = parse_json(run({"config", "reload", "--json"}).out, "the changes");
    EXPECT_THAT(changes.find("applied")->items,
                ::testing::ElementsAre(::testing::Field(&Json::text, "max_queued_partitions")));
    EXPECT_THAT(changes.find("need_restart")->items, ::testing::ElementsAre(::testing::Field(&Json::text, "threads")));
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness}), 1, "queue"));
    set_fault("none");
}

TEST_F(Admin, WatchingGoesOnThroughAnAbsenceOfTheCluster) {
    EXPECT_TRUE(failed(run({"status", "--watch"}), 1, "no cluster is running"));
    EXPECT_TRUE(failed(run({"status", "--watch", "--interval", "5"}), 2, "--interval"));
    up();
    const Process watching = start({"status", "--watch", "--interval", "20ms", "--json"});
    const auto shows_coordinator = [&] {
        const std::string pid = std::to_string(status().coordinator_pid);
        std::istringstream lines(watching.output_so_far());
        for (std::string line; std::getline(lines, line) && !lines.eof();) {
            if (parse_json(line, "the status").find("coordinator")->find("pid")->text == pid) return true;
        }
        return false;
    };
    EXPECT_TRUE(eventually(shows_coordinator));
    kill_cluster();
    up();
    EXPECT_TRUE(eventually(shows_coordinator));
}

TEST_F(Admin, ResultOutlastsTheCoordinatorAndTheWholeCluster) {
    up_stalling();
    const std::string job = submit_and_stall();
    Process waiting = start({"result", job, proof_, publics_});
    const fs::path descriptors = fmt::format("/proc/{}/fd", waiting.pid());
    ASSERT_TRUE(eventually([&] {
        std::error_code closed;
        return std::any_of(fs::directory_iterator(descriptors), {},
                           [&](const auto& entry) { return entry.is_socket(closed); });
    }));
    ::kill(status().coordinator_pid, SIGKILL);
    ASSERT_TRUE(eventually([&] { return count("stalled") == 2; }));
    kill_cluster();
    set_fault("none");
    up();
    EXPECT_TRUE(succeeded(waiting.finish()));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Admin, ASubmissionWhoseAnswerIsLostGivesOneJob) {
    up();
    add("tiny", tiny_);
    // The hook runs when the client has sent its request and found no answer. The answer is then thrown away unread.
    const pid_t coordinator = status().coordinator_pid;
    bool has_struck = false;
    const auto lose_answer = [&](int socket, client::Timeout) {
        if (std::exchange(has_struck, true)) return true;
        ::kill(coordinator, SIGCONT);
        char byte = 0;
        EXPECT_TRUE(eventually([&] { return ::read(socket, &byte, 1) == 1; }));
        ::kill(coordinator, SIGKILL);
        EXPECT_TRUE(eventually([&] { return ::read(socket, &byte, 1) == 0; }));
        return true;
    };
    ::kill(coordinator, SIGSTOP);
    client::Client client(protocol::Address(cluster_), {.wait = lose_answer});
    const std::string job = client.submit("tiny", {client::Input::open(tiny_.witness)}, {});
    EXPECT_TRUE(has_struck);
    EXPECT_THAT(ids_in(run({"jobs", "--all", "--json"})), ElementsAre(job));
    EXPECT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(failed(run({"submit", "tiny", tiny_.witness, "--id", "\x01key"}), 2, "0x01"));
}

TEST(Patience, RunsOutAfterOneLongAbsenceWhichBriefConnectionsDoNotInterrupt) {
    using namespace std::chrono_literals;
    const client::Patience::Clock::time_point start;
    client::Patience patience;
    EXPECT_FALSE(patience.has_run_out(start));
    patience.note_connected(start + 20s);
    EXPECT_FALSE(patience.has_run_out(start + 1h));
    patience.note_connected(start + 1h + 29s);
    EXPECT_FALSE(patience.has_run_out(start + 1h + 29s));
    EXPECT_TRUE(patience.has_run_out(start + 1h + 30s));
    EXPECT_FALSE(patience.has_run_out(start + 1h + 31s));
}

/// Users and groups that need no accounts.
class Rights : public Admin {
protected:
    struct User {
        unsigned uid, group;
    };
    static constexpr User alice{61001, 61101}, bob{61002, 61101}, steward{61003, 61102}, stranger{61004, 61103};
    static constexpr const char* setpriv = "/usr/bin/setpriv";

    void SetUp() override {
        if (::geteuid() != 0 || !fs::exists(setpriv)) GTEST_SKIP() << "acting as other users takes root and setpriv";
        use_fake_gpu();
        fs::copy_file(tiny_.key, key_);
        fs::copy_file(tiny_.witness, witness_);
        for (const fs::path& path : {scratch_.path(), bin_, bin_ / "millrace", key_, witness_})
            fs::permissions(path, fs::perms(0755));
        fs::permissions(proof_.parent_path(), fs::perms::all);
        if (!succeeded(run_as(alice, {"--version"}))) GTEST_SKIP() << "other users cannot run a program in " << bin_;
        set_config(fmt::format("client_group: {}\nadmin_group: {}\n", alice.group, steward.group));
        up();
        add("tiny", {key_});
    }

    /// The group is a supplementary one, as `usermod -aG` gives.
    Outcome run_as(User user, const Words& arguments) {
        Words words{fmt::format("--reuid={}", user.uid), fmt::format("--regid={}", user.uid),
                    fmt::format("--groups={}", user.group), bin_ / "millrace"};
        words.insert(words.end(), arguments.begin(), arguments.end());
        return Process(setpriv, words, {"MILLRACE_DIR=" + cluster_.string()}).finish();
    }

    std::string submit_as(User user) {
        const Outcome outcome = run_as(user, {"submit", "tiny", witness_, "--id", "the same for all"});
        EXPECT_TRUE(succeeded(outcome));
        return outcome.out.substr(0, outcome.out.find('\n'));
    }

    [[nodiscard]] std::vector<Words> privileged_commands() const {
        return {{"circuit", "add", "more", key_},
                {"circuit", "evict", "tiny"},
                {"circuit", "preload", "tiny"},
                {"circuit", "remove", "tiny"},
                {"drain", "--worker", std::to_string(pids(Role::gpu).at(0))},
                {"drain"},
                {"resume"},
                {"config", "reload"}};
    }

    const fs::path key_ = scratch_ / "key.zkey", witness_ = scratch_ / "witness.wtns";
};

TEST_F(Rights, AClientHasItsOwnJobsAndNothingElse) {
    set_fault("stall");
    const std::string hers = submit_as(alice), his = submit_as(bob);
    EXPECT_NE(hers, his);
    EXPECT_THAT(ids_in(run_as(alice, {"jobs", "--all", "--json"})), ElementsAre(hers));
    for (const Words& words : {Words{"jobs", his}, {"cancel", his}, {"result", his, proof_, publics_}}) {
        EXPECT_THAT(run_as(alice, words).err, HasSubstr("no job")) << words.front();
    }
    for (const Words& words : privileged_commands())
        EXPECT_TRUE(failed(run_as(alice, words), 1, "only root")) << words.front();
    EXPECT_FALSE(succeeded(run_as(alice, {"circuit", "add", "tiny", key_, "--witness-program", "/bin/true"})));
    EXPECT_EQ(status().state, "serving");
    ASSERT_EQ(status().circuits.size(), 1U);
    EXPECT_FALSE(status().circuits[0].source);

    for (const auto& entry : fs::recursive_directory_iterator(cluster_ / "state")) {
        EXPECT_TRUE(failed(run_as(steward, {"submit", "tiny", entry.path()}), 2, "Permission denied")) << entry.path();
    }
    EXPECT_FALSE(succeeded(run_as(stranger, {"submit", "tiny", witness_})));
    EXPECT_FALSE(succeeded(run_as(stranger, {"status"})));

    EXPECT_TRUE(succeeded(run_as(alice, {"cancel", hers})));
    set_fault("none");
    EXPECT_TRUE(succeeded(run_as(bob, {"result", his, proof_, publics_})));
    EXPECT_TRUE(outputs_verify(tiny_));
}

TEST_F(Rights, AnAdministratorSteersButNeitherRunsProgramsNorReadsResults) {
    const std::string proved = submit_as(alice);
    ASSERT_TRUE(eventually([&] { return status().load.proved_jobs == 1; }));
    EXPECT_THAT(run_as(steward, {"result", proved, proof_, publics_}).err, HasSubstr("no job"));
    EXPECT_TRUE(no_outputs());

    set_fault("stall");
    const std::string running = submit_as(bob);
    EXPECT_THAT(ids_in(run_as(steward, {"jobs", "--all", "--json"})), ElementsAre(running, proved));
    EXPECT_TRUE(succeeded(run_as(steward, {"cancel", running})));
    EXPECT_EQ(state_of(running), "cancelled");
    set_fault("none");

    EXPECT_THAT(run_as(steward, {"circuit", "add", "tiny", key_, "--witness-program", "/bin/true"}).err,
                HasSubstr("program"));
    EXPECT_FALSE(status().circuits.at(0).source);
    for (const Words& words : privileged_commands()) EXPECT_TRUE(succeeded(run_as(steward, words))) << words.front();
}

}  // namespace
}  // namespace millrace::testing

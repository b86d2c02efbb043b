#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "common/os/accounts.hpp"
#include "common/os/heartbeat.hpp"
#include "common/os/service_manager.hpp"
#include "tests/deploy/notify_socket.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

using namespace std::chrono_literals;
using protocol::Role;

class Watched : public ::testing::Test {
protected:
    Watched() {
        ::setenv("NOTIFY_SOCKET", (scratch_ / "notify").c_str(), 1);
        ::setenv("WATCHDOG_USEC", "200000", 1);
    }
    ~Watched() override {
        for (const char* name : {"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"}) ::unsetenv(name);
    }

    unsigned beats() { return manager_.count("WATCHDOG=1"); }
    bool keeps_beating() { return manager_.hears("WATCHDOG=1", beats() + 5); }
    bool falls_silent() {
        return eventually([&] {
            const unsigned before = beats();
            std::this_thread::sleep_for(400ms);
            return beats() == before;
        });
    }

    ScratchFolder scratch_;
    NotifySocket manager_{scratch_ / "notify"};
};

TEST_F(Watched, AHeartbeatStopsWhileWorkIsHeldAndNothingHappens) {
    Heartbeat heartbeat;
    EXPECT_TRUE(keeps_beating());
    {
        const auto work = heartbeat.work();
        EXPECT_TRUE(falls_silent());
        {
            const std::jthread computing([](const std::stop_token& stop) {
                while (!stop.stop_requested()) {
                }
            });
            EXPECT_TRUE(keeps_beating());
        }
        EXPECT_TRUE(falls_silent());
        const auto waiting = heartbeat.bounded_wait();
        EXPECT_TRUE(keeps_beating());
    }
    EXPECT_TRUE(keeps_beating());
    heartbeat.give_up();
    EXPECT_TRUE(falls_silent());
}

TEST_F(Watched, TheWatchdogIsOnlyForTheMainProcess) {
    EXPECT_EQ(watchdog_period(), 200ms);
    ::setenv("WATCHDOG_PID", std::to_string(::getppid()).c_str(), 1);
    EXPECT_EQ(watchdog_period(), std::nullopt);
    const std::string inherited = Process("/usr/bin/env", {}, {}).finish().out;
    for (const char* name : {"NOTIFY_SOCKET", "WATCHDOG_"}) EXPECT_EQ(inherited.find(name), std::string::npos) << name;
}

TEST(Accounts, FindsAGroupByNameOrNumber) {
    EXPECT_EQ(group_named("root"), 0U);
    EXPECT_EQ(group_named("64011"), 64'011U);
    for (const char* name : {"millrace-no-such-group", "12x", "-1", "4294967295", ""}) {
        EXPECT_TRUE(fails_with(Fault::input, "group", [&] { group_named(name); })) << name;
    }
}

TEST(Accounts, TrustsNoFolderOnWhoseWayOthersMayWrite) {
    const ScratchFolder scratch;
    fs::create_directories(scratch / "open/inner");
    fs::create_directory_symlink("open/inner", scratch / "link");
    fs::permissions(scratch / "open/inner", fs::perms(0755));
    for (const unsigned mode : {0755, 01777, 0777, 0775}) {
        fs::permissions(scratch / "open", fs::perms(mode));
        for (const char* name : {"open/inner", "link"}) {
            EXPECT_EQ(is_reserved_for(scratch / name, 64'001), mode == 0755 || mode == 01777)
                << name << std::oct << mode;
        }
    }
    EXPECT_FALSE(is_reserved_for(scratch / "missing", 64'001));
}

/// A cluster whose GPU worker holds a partition until the test lets it go on.
class Stopping : public Programs {
protected:
    void SetUp() override {
        use_fake_gpu();
        up();
        add("tiny", tiny_);
        set_fault("stall");
        job_ = submit({"tiny", tiny_.witness});
        ASSERT_TRUE(eventually([&] { return count("stalled") == 1; }));
    }

    void expect_proof() {
        EXPECT_TRUE(succeeded(result(job_)));
        EXPECT_TRUE(outputs_verify(tiny_));
    }

    bool is_stopping() {
        return eventually([&] { return run({"status", "--json"}).out.find("\"stopping\"") != std::string::npos; });
    }

    std::string job_;
};

TEST_F(Stopping, AWorkerFinishesItsPartitionBeforeItLeaves) {
    const pid_t worker = pids(Role::gpu).at(0);
    ::kill(worker, SIGTERM);
    ASSERT_TRUE(eventually([&] {
        const auto workers = status().workers;
        return std::any_of(workers.begin(), workers.end(),
                           [](const auto& one) { return one.state != "idle" && one.state != "busy"; });
    }));
    EXPECT_TRUE(is_running(worker));
    set_fault("none");
    expect_proof();
    EXPECT_TRUE(eventually([&] { return !is_running(worker); }));

    up_->signal(SIGTERM);
    EXPECT_THAT(std::exchange(up_, nullptr)->finish().err, ::testing::HasSubstr("millrace-gpu exited with status 0"));
}

TEST_F(Stopping, UpLetsAPartitionInFlightFinish) {
    up_->signal(SIGTERM);
    ASSERT_TRUE(is_stopping());
    set_fault("none");
    EXPECT_TRUE(succeeded(up_->finish()));

    // No proof can be made now, so the result is the one from before.
    set_fault("stall");
    up();
    expect_proof();
}

TEST_F(Stopping, ASecondSignalEndsUpAtOnceAndTheJobIsKept) {
    up_->signal(SIGTERM);
    ASSERT_TRUE(is_stopping());
    up_->signal(SIGTERM);
    EXPECT_TRUE(failed(up_->finish(), 0, "stopping at once"));

    set_fault("none");
    up(1);
    expect_proof();
}

class Hangup : public Programs {
protected:
    /// Runs `up` in a session of its own, and waits for an answer.
    void up_in_session(Words flags, int input) {
        flags.insert(flags.end(), {bin_ / "millrace", "up"});
        environment_.push_back("MILLRACE_DIR=" + cluster_.string());
        flags.insert(flags.begin(), {"--default-signal=HUP", "setsid"});
        session_.emplace(ChildProcess::Command{"/usr/bin/env", flags, {input, -1, log_.get()}, environment_});
        ASSERT_TRUE(eventually([&] { return succeeded(run({"status"})); }));
    }

    [[nodiscard]] std::string log() const { return read_file(fmt::format("/proc/self/fd/{}", log_.get())); }

    const Descriptor log_ = create_memory_file("log");
    std::optional<ChildProcess> session_;
};

TEST_F(Hangup, ReloadsAClusterThatHasNoTerminal) {
    up_in_session({}, -1);
    const pid_t coordinator = status().coordinator_pid;
    configure("no_such_key: 1\n");
    session_->signal(SIGHUP);
    EXPECT_TRUE(eventually([&] { return log().find("no_such_key") != std::string::npos; })) << log();
    EXPECT_EQ(status().coordinator_pid, coordinator);
    EXPECT_EQ(status().state, "serving");
}

TEST_F(Hangup, EndsAClusterWhoseTerminalIsClosed) {
    Descriptor terminal(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
    if (!terminal || ::unlockpt(terminal.get()) != 0) GTEST_SKIP() << "this host has no pseudo-terminals";
    up_in_session({"--ctty"}, Descriptor(::open(::ptsname(terminal.get()), O_RDWR | O_NOCTTY | O_CLOEXEC)).get());
    terminal.reset();
    ASSERT_TRUE(eventually([&] { return session_->has_exited(); }));
    EXPECT_EQ(session_->wait().describe(), "exited with status 0");
}

}  // namespace
}  // namespace millrace::testing

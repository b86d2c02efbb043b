#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <list>

#include "client/client.hpp"
#include "common/os/shared_memory.hpp"
#include "tests/deploy/notify_socket.hpp"
#include "tests/http/web_client.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr unsigned service_uid = 64'001, client_uid = 64'002, other_uid = 64'003;
constexpr unsigned client_gid = 64'011, admin_gid = 64'012;

constexpr const char *coordinator_unit = "millrace-coordinator.service", *gpu_unit = "millrace-gpu@.service",
                     *synth_unit = "millrace-synth@.service", *gateway_unit = "millrace-gateway.service";

Outcome run_tool(const Words& words, const Words& environment = {}) {
    return Process("/usr/bin/env", words, environment).finish();
}

/// Anyone but root is unprivileged already.
Words as_user(unsigned uid, const Words& command, const std::string& groups = "--clear-groups") {
    if (::geteuid() != 0) return command;
    Words words{
        "setpriv",         fmt::format("--reuid={}", uid), fmt::format("--regid={}", uid), groups, "--no-new-privs",
        "--pdeathsig=keep"};
    words.insert(words.end(), command.begin(), command.end());
    return words;
}

/// The programs and the units, as `cmake --install` leaves them.
class Installed : public Programs {
protected:
    void SetUp() override {
        fs::permissions(scratch_.path(), fs::perms(0755));
        ASSERT_TRUE(install());
        bin_ = scratch_ / "usr/bin";
    }

    ::testing::AssertionResult install() {
        return succeeded(run_tool(
            {MILLRACE_CMAKE, "--install", MILLRACE_BUILD_DIR, "--component", "service", "--prefix", scratch_ / "usr"}));
    }

    [[nodiscard]] fs::path unit_file(const std::string& unit) const {
        return scratch_ / "usr/lib/systemd/system" / unit;
    }

    /// The words of every line that sets the key.
    [[nodiscard]] Words setting(const std::string& unit, const std::string& key) const {
        Words words;
        std::istringstream lines(read_file(unit_file(unit)));
        for (std::string line; std::getline(lines, line);) {
            std::istringstream value(line.starts_with(key + "=") ? line.substr(key.size() + 1) : "");
            words.insert(words.end(), std::istream_iterator<std::string>(value), {});
        }
        return words;
    }

    const fs::path config_ = scratch_ / "usr/etc/millrace/millrace.yaml";
};

TEST_F(Installed, UnitsPassSystemdsChecksAndScoreUnderFour) {
    if (!succeeded(run_tool({"systemd-analyze", "--version"}))) GTEST_SKIP() << "systemd-analyze is not installed";
    const auto verify = [&](const char* unit) {
        return run_tool({"systemd-analyze", "verify", "--recursive-errors=no", "--man=no", unit_file(unit)});
    };
    EXPECT_TRUE(succeeded(verify("millrace.target")));
    for (const char* unit : {coordinator_unit, gpu_unit, synth_unit, gateway_unit}) {
        EXPECT_TRUE(succeeded(verify(unit))) << unit;
        // The threshold is in tenths, and the highest that passes.
        const Outcome scored =
            run_tool({"systemd-analyze", "security", "--offline=true", "--threshold=39", unit_file(unit)});
        EXPECT_TRUE(succeeded(scored)) << scored.out;
    }
    write_file(unit_file(gpu_unit), read_file(unit_file(gpu_unit)) + "ProtectSistem=strict\n");
    EXPECT_FALSE(succeeded(verify(gpu_unit)));
}

TEST_F(Installed, UnitsLeaveGpusAndNumaUsableAndStopTheCoordinatorFirst) {
    for (const char* unit : {coordinator_unit, gpu_unit}) {
        for (const char* key : {"PrivateDevices", "DeviceAllow", "DevicePolicy", "ProtectClock"}) {
            EXPECT_EQ(setting(unit, key), Words{}) << unit << ' ' << key;
        }
    }
    for (const char* unit : {coordinator_unit, gpu_unit, synth_unit, gateway_unit}) {
        EXPECT_THAT(setting(unit, "SystemCallFilter"), ::testing::Each(Not(HasSubstr("@resources"))));
        EXPECT_EQ(setting(unit, "PartOf"), Words{"millrace.target"});
        EXPECT_EQ(setting(unit, "Type"), Words{"notify"});
    }
    for (const char* unit : {gpu_unit, synth_unit, gateway_unit})
        EXPECT_EQ(setting(unit, "Before"), Words{coordinator_unit});
}

TEST_F(Installed, TheCoordinatorsUnitWaitsForTheNetworkAndMayReachADatabase) {
    for (const char* key : {"Wants", "After"})
        EXPECT_THAT(setting(coordinator_unit, key), ::testing::Contains("network-online.target"));
    EXPECT_THAT(setting(coordinator_unit, "RestrictAddressFamilies"),
                ::testing::ElementsAre("AF_UNIX", "AF_INET", "AF_INET6"));
    for (const char* key : {"PrivateNetwork", "IPAddressDeny", "InaccessiblePaths"})
        EXPECT_EQ(setting(coordinator_unit, key), Words{}) << key;
}

TEST_F(Installed, InstallingAgainKeepsTheOperatorsConfiguration) {
    EXPECT_THAT(read_file(config_), HasSubstr("client_group"));
    write_file(config_, "backend: cpu\n");
    ASSERT_TRUE(install());
    EXPECT_EQ(read_file(config_), "backend: cpu\n");
}

/// Runs the units' own command lines in their own environment, but for the cluster's folder.
class Services : public Installed {
protected:
    struct Service {
        Service(std::string name, unsigned number, const fs::path& path)
            : unit(std::move(name)), instance(number), socket(path), manager(path) {}

        std::string unit;
        unsigned instance;
        fs::path socket;
        NotifySocket manager;
        std::optional<ChildProcess> process;
    };

    void SetUp() override {
        Installed::SetUp();
        write_file(config_, fmt::format("backend: cpu\nsynth_workers: 2\nclient_group: {}\nadmin_group: {}\n",
                                        client_gid, admin_gid));
        fs::create_directory(cluster_);
        fs::permissions(cluster_, fs::perms(0711));
        if (::geteuid() == 0) {
            ASSERT_EQ(::chown(cluster_.c_str(), service_uid, service_uid), 0);
        }
        fs::copy(tiny_.key.parent_path(), scratch_ / "case");
    }

    void TearDown() override {
        if (HasFailure())
            fmt::print(stderr, "The services' log:\n{}", read_file(fmt::format("/proc/self/fd/{}", log_.get())));
    }

    [[nodiscard]] Words environment_of(const std::string& unit) const {
        Words environment = setting(unit, "Environment");
        std::replace(environment.begin(), environment.end(), std::string("MILLRACE_DIR=/var/lib/millrace"),
                     "MILLRACE_DIR=" + cluster_.string());
        return environment;
    }

    void launch(Service& service) {
        Words words = setting(service.unit, "ExecStart");
        std::replace(words.begin(), words.end(), std::string("%i"), std::to_string(service.instance));
        words.insert(words.begin(), {"sh", "-c", R"(umask 077; LISTEN_PID=$$ WATCHDOG_PID=$$ exec "$@")", "sh"});
        ChildProcess::Command command{
            "/usr/bin/env", as_user(service_uid, words), {-1, -1, log_.get()}, environment_of(service.unit)};
        Words names;
        for (const auto& [name, number] : service.manager.stored()) {
            names.push_back(name);
            command.descriptors.push_back(number);
        }
        command.environment.insert(
            command.environment.end(),
            {"NOTIFY_SOCKET=" + service.socket.string(), "WATCHDOG_USEC=400000",
             fmt::format("LISTEN_FDS={}", names.size()), fmt::format("LISTEN_FDNAMES={}", fmt::join(names, ":"))});
        service.process.emplace(command);
    }

    Service& start_unit(const std::string& unit, unsigned instance = 0) {
        launch(services_.emplace_back(unit, instance, scratch_ / fmt::format("notify{}", services_.size())));
        return services_.back();
    }

    static std::string end_of(Service& service) {
        const bool ended = eventually([&] { return service.process->has_exited(); });
        return ended ? service.process->wait().describe() : "still runs";
    }

    /// What the coordinator's unit would ask of systemctl.
    Outcome start_workers() {
        fs::create_directory(scratch_ / "tools");
        write_file(scratch_ / "tools/systemctl", "#!/bin/sh\necho \"$@\"\n");
        fs::permissions(scratch_ / "tools/systemctl", fs::perms::owner_all);
        const std::string line = setting(coordinator_unit, "ExecStartPost").at(0);
        return run_tool({"PATH=" + (scratch_ / "tools:/usr/bin:/bin").string(), line.substr(line.find('/'))},
                        environment_of(coordinator_unit));
    }

    const Descriptor log_ = create_memory_file("log");
    const Case copied_{scratch_ / "case/circuit.zkey", scratch_ / "case/witness.wtns", {}, tiny_.vkey};
    std::list<Service> services_;
};

TEST_F(Services, StartInAnyOrderProveReloadAndStop) {
    Service& gpu = start_unit(gpu_unit);
    ASSERT_TRUE(gpu.manager.hears("STATUS=Waiting for the coordinator"));
    EXPECT_TRUE(gpu.manager.hears("READY=1"));
    Service& coordinator = start_unit(coordinator_unit);
    ASSERT_TRUE(coordinator.manager.hears("READY=1"));
    Service& synth = start_unit(synth_unit, 1);
    for (Service* worker : {&gpu, &synth}) ASSERT_TRUE(worker->manager.hears("STATUS=Serving the coordinator"));
    EXPECT_EQ(status().coordinator_pid, coordinator.process->pid());

    add("tiny", copied_);
    EXPECT_TRUE(succeeded(result(submit({"tiny", copied_.witness}))));
    EXPECT_TRUE(outputs_verify(copied_));
    for (Service& service : services_)
        EXPECT_TRUE(service.manager.hears("WATCHDOG=1", service.manager.count("WATCHDOG=1") + 2)) << service.unit;
    EXPECT_TRUE(succeeded(
        run_tool(as_user(service_uid, setting(coordinator_unit, "ExecReload")), environment_of(coordinator_unit))));

    for (Service* service : {&synth, &coordinator}) {
        service->process->signal(SIGTERM);
        EXPECT_TRUE(service->manager.hears("STOPPING=1"));
        EXPECT_EQ(end_of(*service), "exited with status 0");
    }
    EXPECT_EQ(end_of(gpu), "exited with status 0");
}

TEST_F(Services, StartAsManyWorkersAsThePlanHas) {
    ASSERT_TRUE(start_unit(coordinator_unit).manager.hears("READY=1"));
    EXPECT_EQ(start_workers().out,
              "start --no-block millrace-gpu@0.service millrace-synth@0.service millrace-synth@1.service\n");
    EXPECT_EQ(end_of(start_unit(synth_unit, 2)),
              "exited with status " + setting(synth_unit, "RestartPreventExitStatus").at(0));
    for (const char* counts : {"", "1\n", "1 two\n", "1 2 other.service\n", "1 100000\n"}) {
        write_file(cluster_ / "run/workers", counts);
        EXPECT_TRUE(failed(start_workers(), 1, "two numbers")) << counts;
    }
}

TEST_F(Services, StartTheGatewayOnlyIfThereIsAnAddressToListenOn) {
    EXPECT_EQ(end_of(start_unit(gateway_unit)),
              "exited with status " + setting(gateway_unit, "RestartPreventExitStatus").at(0));
    const ReservedPort port;
    write_file(config_, read_file(config_) + fmt::format("http_listen: {}\n", port.number));
    Service& gateway = start_unit(gateway_unit);
    ASSERT_TRUE(gateway.manager.hears("READY=1"));
    EXPECT_TRUE(gateway.manager.hears("WATCHDOG=1"));
    const auto get_status = [&] {
        return WebConnection(port.number).send("GET /v1/status HTTP/1.1\r\nHost: localhost\r\n\r\n").receive();
    };
    EXPECT_EQ(get_status().error(), "503 unavailable");

    ASSERT_TRUE(start_unit(coordinator_unit).manager.hears("READY=1"));
    EXPECT_THAT(start_workers().out, ::testing::EndsWith(" millrace-gateway.service\n"));
    EXPECT_EQ(get_status().status, 200);
    EXPECT_EQ(end_of(start_unit(gateway_unit)), "exited with status 1");
}

TEST_F(Services, KeepAJobAndAWaitingClientWhileTheCoordinatorRestarts) {
    Service &coordinator = start_unit(coordinator_unit), &gpu = start_unit(gpu_unit), &synth = start_unit(synth_unit);
    ASSERT_TRUE(coordinator.manager.hears("READY=1"));
    add("tiny", copied_);
    synth.process.reset();
    const std::string job = submit({"tiny", copied_.witness});
    EXPECT_EQ(Words{std::to_string(coordinator.manager.stored().size())},
              setting(coordinator_unit, "FileDescriptorStoreMax"));

    coordinator.process->signal(SIGKILL);
    EXPECT_EQ(end_of(coordinator), "was killed by SIGKILL");
    EXPECT_EQ(end_of(gpu), "exited with status 0");
    client::Client waiting(protocol::Address(cluster_), {});
    for (Service* service : {&gpu, &synth, &coordinator}) launch(*service);
    ASSERT_TRUE(coordinator.manager.hears("READY=1", 2));
    EXPECT_EQ(waiting.status().coordinator_pid, coordinator.process->pid());
    EXPECT_TRUE(succeeded(result(job)));
    EXPECT_TRUE(outputs_verify(copied_));
}

TEST_F(Services, AdmitTheTwoGroupsAndOnlyToTheRequestSocket) {
    if (::geteuid() != 0) GTEST_SKIP() << "only root can act as several users";
    ASSERT_TRUE(start_unit(coordinator_unit).manager.hears("READY=1"));
    const auto as_member = [&](unsigned gid, const Words& command) {
        return run_tool(as_user(client_uid, command, fmt::format("--groups={}", gid)),
                        {"MILLRACE_DIR=" + cluster_.string()});
    };
    const Words ask{bin_ / "millrace", "status"};
    for (const unsigned gid : {client_gid, admin_gid}) {
        EXPECT_TRUE(succeeded(as_member(gid, ask)));
        EXPECT_TRUE(succeeded(as_member(gid, {"test", "-w", cluster_ / "run/requests.sock"})));
        EXPECT_TRUE(failed(as_member(gid, {"test", "-w", cluster_ / "run/orders.sock"}), 1, ""));
        EXPECT_TRUE(failed(as_member(gid, {"test", "-x", cluster_ / "state"}), 1, ""));
    }
    EXPECT_TRUE(failed(as_member(other_uid, ask), 1, "Join its client_group"));

    // As in /tmp, where anyone might have made the folder.
    fs::permissions(scratch_.path(), fs::perms(01777));
    EXPECT_TRUE(failed(as_member(client_gid, ask), 1, "belongs to another user"));
}

TEST_F(Services, ProcessesThatRestartAfterARefusedReloadKeepTheClustersConfiguration) {
    Service& coordinator = start_unit(coordinator_unit);
    ASSERT_TRUE(coordinator.manager.hears("READY=1"));
    write_file(config_, "backnd: cpu\n");
    EXPECT_TRUE(failed(run({"config", "reload"}), 2, "unknown key 'backnd'"));
    EXPECT_TRUE(
        failed(run_tool(setting("millrace-check.service", "ExecStart"), environment_of("millrace-check.service")), 2,
               "unknown key 'backnd'"));
    coordinator.process->signal(SIGKILL);
    end_of(coordinator);
    launch(coordinator);
    ASSERT_TRUE(coordinator.manager.hears("READY=1", 2));
    // This one parses, and is still of no use.
    write_file(config_, "backend: cpu\nlimits: {user no-such-user: {priority: low}}\n");
    EXPECT_TRUE(failed(run({"config", "reload"}), 2, "no-such-user"));
    coordinator.process->signal(SIGKILL);
    end_of(coordinator);
    launch(coordinator);
    ASSERT_TRUE(coordinator.manager.hears("READY=1", 3));
    for (const char* unit : {gpu_unit, synth_unit})
        EXPECT_TRUE(start_unit(unit).manager.hears("STATUS=Serving the coordinator"));
    add("tiny", copied_);
    EXPECT_TRUE(succeeded(result(submit({"tiny", copied_.witness}))));
}

}  // namespace
}  // namespace millrace::testing

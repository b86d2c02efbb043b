#pragma once

#include <algorithm>
#include <csignal>

#include "client/client.hpp"
#include "tests/integration/harness.hpp"
#include "tests/postgres/server.hpp"

namespace millrace::testing {

/// `millrace up` with a folder, a configuration and a fake GPU of its own.
class FarmHost {
public:
    FarmHost(fs::path program, fs::path folder) : program_(std::move(program)), folder_(std::move(folder)) {
        fs::create_directory(folder_);
        fs::permissions(folder_, fs::perms(0755));
    }
    FarmHost(const FarmHost&) = delete;
    FarmHost& operator=(const FarmHost&) = delete;
    ~FarmHost() {
        if (!up_ || !::testing::Test::HasFailure()) return;
        up_->signal(SIGKILL);
        fmt::print(stderr, "The log of {}:\n{}", name(), up_->finish().err);
    }

    [[nodiscard]] std::string name() const { return folder_.filename(); }
    [[nodiscard]] Words environment() const {
        return {"MILLRACE_DIR=" + (folder_ / "cluster").string(), "FAKE_GPU_DIR=" + folder_.string(),
                "MILLRACE_CONFIG=" + (folder_ / "config.yaml").string()};
    }

    void up(const std::string& yaml) {
        write_file(folder_ / "config.yaml",
                   fmt::format("synth_workers: 1\nthreads: 1\ntimeline: false\nhost_name: {}\n{}", name(), yaml));
        up_.emplace(program_, Words{"up"}, environment());
        ASSERT_TRUE(eventually([this] { return succeeded(run({"status"})) && status().workers.size() == 2; }));
    }
    void signal(int number) const { up_->signal(number); }
    /// Returns when all its processes are gone.
    Outcome end_with(int signal) {
        const std::vector<pid_t> family = children_of(up_->pid());
        up_->signal(signal);
        Outcome outcome = up_->finish();
        up_.reset();
        EXPECT_TRUE(eventually([&] { return std::none_of(family.begin(), family.end(), is_running); }));
        return outcome;
    }

    void set_fault(const std::string& fault) const {
        write_file(folder_ / "next_fault", fault);
        fs::rename(folder_ / "next_fault", folder_ / "fault");
    }
    [[nodiscard]] bool has_stalled() const {
        return fs::exists(folder_ / "events") && read_file(folder_ / "events").find("stalled") != std::string::npos;
    }

    [[nodiscard]] Process start(const Words& arguments) const { return {program_, arguments, environment()}; }
    [[nodiscard]] Outcome run(const Words& arguments) const { return start(arguments).finish(); }
    /// Of a command that must succeed, without the last line's end.
    std::string ask(const Words& arguments) const {  // NOLINT(modernize-use-nodiscard): many print nothing.
        const Outcome outcome = run(arguments);
        EXPECT_TRUE(succeeded(outcome)) << arguments.front() << " at " << name();
        return outcome.out.substr(0, outcome.out.rfind('\n'));
    }

    [[nodiscard]] client::Client client() const { return {protocol::Address(folder_ / "cluster"), {}}; }
    [[nodiscard]] protocol::Status status() const { return client().status(); }
    [[nodiscard]] std::uint64_t proved() const { return status().load.proved_jobs; }
    [[nodiscard]] std::uint64_t in_hand() const { return status().load.unfinished_jobs; }
    [[nodiscard]] std::string state_of(const std::string& job) const {
        return client().list_jobs({.only = job}).at(0).state;
    }
    /// Waits until its list of hosts has the other in that state.
    [[nodiscard]] bool sees(const FarmHost& other, const std::string& state) const {
        return eventually([&] {
            const auto hosts = status().farm.value().hosts;
            return std::any_of(hosts.begin(), hosts.end(),
                               [&](const auto& host) { return host.name == other.name() && host.state == state; });
        });
    }

private:
    fs::path program_, folder_;
    std::optional<Process> up_;
};

/// A database, and two hosts that have not started.
class Farms : public Programs {
protected:
    static constexpr const char* short_lease = "claim_timeout_seconds: 2\n";
    /// Longer than any test waits.
    static constexpr const char* long_lease = "claim_timeout_seconds: 3600\n";

    void SetUp() override {
        if (PostgresServer::programs().empty()) GTEST_SKIP() << "PostgreSQL is not installed";
        use_fake_gpu();
        server_.emplace();
    }

    void join(FarmHost& host, const std::string& yaml = long_lease, const std::string& url = "") {
        host.up(fmt::format("store: {}\n{}", url.empty() ? server_->url() : url, yaml));
    }
    void add_tiny(const FarmHost& host) { host.ask({"circuit", "add", "tiny", tiny_.key}); }
    void join_both_with_tiny(const std::string& yaml = long_lease) {
        for (FarmHost* host : {&north_, &south_}) {
            join(*host, yaml);
            add_tiny(*host);
        }
    }
    std::string submit_tiny(const FarmHost& host, std::size_t partitions = 1) {
        Words words{"submit", "tiny"};
        words.insert(words.end(), partitions, tiny_.witness);
        return host.ask(words);
    }

    [[nodiscard]] Outcome result_at(const FarmHost& host, const std::string& job) const {
        return host.run({"result", job, proof_, publics_});
    }
    ::testing::AssertionResult proves(const FarmHost& host, const std::string& job, const Case& circuit) {
        const auto outcome = succeeded(result_at(host, job));
        return outcome ? outputs_verify(circuit) : outcome;
    }

    std::optional<PostgresServer> server_;
    /// The program is where `use_fake_gpu` puts it.
    FarmHost north_{scratch_ / "bin/millrace", scratch_ / "north"},
        south_{scratch_ / "bin/millrace", scratch_ / "south"};
};

}  // namespace millrace::testing

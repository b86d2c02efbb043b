#pragma once

#include <gmock/gmock.h>

#include <functional>

#include "common/os/child_process.hpp"
#include "common/protocol/client_messages.hpp"
#include "tests/support/cases.hpp"

namespace millrace::testing {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// Asks until the answer is yes; false after a wait that only a hang would outlast.
bool eventually(const std::function<bool()>& condition);

bool is_running(pid_t pid);
std::vector<pid_t> children_of(pid_t pid);

struct Outcome {
    ExitStatus status;
    std::string out, err;
};

::testing::AssertionResult succeeded(const Outcome& outcome);
/// It exited with this status, and its standard error holds the words.
::testing::AssertionResult failed(const Outcome& outcome, int status, const std::string& words);

/// A running program whose output is collected. It is killed if the test ends first.
class Process {
public:
    /// `error_output` replaces the collecting of standard error.
    Process(const fs::path& program, const Words& arguments, const Words& environment, int error_output = -1);

    [[nodiscard]] pid_t pid() const { return child_.pid(); }
    void signal(int number) const { child_.signal(number); }
    [[nodiscard]] std::string output_so_far() const;
    Outcome finish();

private:
    Descriptor out_, err_;
    ChildProcess child_;
};

/// A key with what belongs to it.
struct Case {
    fs::path key, witness, r1cs, vkey;

    static Case edge(const std::string& name);
    /// Of 2^13 rows, so that it takes several of the smallest segments.
    static Case generated(const fs::path& folder);
};

/// The real programs, from MILLRACE_BIN_DIR, beside the test or the build's bin, with a scratch folder of their own.
/// They run the CPU back end unless a test says otherwise.
class Programs : public ::testing::Test {
protected:
    Programs();
    void TearDown() override;

    /// Unless `yaml` names synth_workers there is one, so that a test sees the same processes on every host.
    void set_config(const std::string& yaml);
    /// The same, with the CPU back end.
    void configure(const std::string& yaml);
    /// Puts fake_gpu or emulated_gpu, of tests/integration, in the GPU worker's place.
    void use_fake_gpu(const char* program = "fake_gpu");
    void set_fault(const std::string& fault);
    /// How often the fake GPU has recorded the event.
    [[nodiscard]] unsigned count(const std::string& event) const;

    [[nodiscard]] Process start(const Words& arguments, int error_output = -1) const;
    [[nodiscard]] Outcome run(const Words& arguments) const { return start(arguments).finish(); }
    [[nodiscard]] Words prove(const Case& circuit, const Words& flags = {}) const;

    /// Starts `millrace up`, and waits for this many workers to be ready.
    void up(std::size_t workers = 2);
    /// SIGKILL to `up`. Returns when all its processes are gone.
    void kill_cluster();
    [[nodiscard]] protocol::Status status() const;
    [[nodiscard]] std::vector<pid_t> pids(protocol::Role role) const;
    /// 0 while `up` has no gateway.
    [[nodiscard]] pid_t gateway_pid() const;
    void add(const std::string& name, const Case& circuit);
    std::string submit(const Words& arguments);
    [[nodiscard]] Outcome result(const std::string& job) const { return run({"result", job, proof_, publics_}); }

    /// `millrace verify` accepts the output files, which are then removed.
    ::testing::AssertionResult outputs_verify(const Case& circuit);
    [[nodiscard]] bool no_outputs() const { return fs::is_empty(proof_.parent_path()); }

    ScratchFolder scratch_;
    fs::path bin_, cluster_, proof_, publics_;
    Words environment_;
    std::unique_ptr<Process> up_;
    const Case tiny_ = Case::edge("one_constraint_bn");
};

}  // namespace millrace::testing

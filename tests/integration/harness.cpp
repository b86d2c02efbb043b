#include "tests/integration/harness.hpp"

#include <csignal>
#include <fstream>
#include <thread>

#include "cli/bench/workload.hpp"
#include "client/client.hpp"
#include "common/os/shared_memory.hpp"

namespace millrace::testing {
namespace {

std::string content_of(const Descriptor& file) { return read_file(fmt::format("/proc/self/fd/{}", file.get())); }

fs::path find_programs() {
    if (const char* folder = std::getenv("MILLRACE_BIN_DIR")) return fs::absolute(folder);
    return fs::exists(own_folder() / "millrace") ? own_folder() : own_folder() / "../../bin";
}

/// 0 once the process has ended.
pid_t parent_of(pid_t pid) {
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
    const std::size_t name_end = line.rfind(')');
    if (name_end == std::string::npos) return 0;
    // A process whose first thread is a zombie may still have others.
    const bool ended = line[name_end + 2] == 'Z' && [&] {
        std::error_code gone;
        return std::distance(fs::directory_iterator(fmt::format("/proc/{}/task", pid), gone), {}) <= 1;
    }();
    return ended ? 0 : std::stoi(line.substr(name_end + 4));
}

::testing::AssertionResult describe(const Outcome& outcome) {
    return ::testing::AssertionFailure() << "it " << outcome.status.describe() << ", saying: " << outcome.err;
}

}  // namespace

bool eventually(const std::function<bool()>& condition) {
#ifdef __SANITIZE_THREAD__
    constexpr std::chrono::seconds patience(900);
#else
    constexpr std::chrono::seconds patience(90);
#endif
    const auto deadline = std::chrono::steady_clock::now() + patience;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
    return true;
}

bool is_running(pid_t pid) { return parent_of(pid) != 0; }

std::vector<pid_t> children_of(pid_t pid) {
    std::vector<pid_t> children;
    for (const auto& entry : fs::directory_iterator("/proc")) {
        const pid_t other = std::atoi(entry.path().filename().c_str());
        if (other != 0 && parent_of(other) == pid) children.push_back(other);
    }
    return children;
}

::testing::AssertionResult succeeded(const Outcome& outcome) { return failed(outcome, 0, ""); }

::testing::AssertionResult failed(const Outcome& outcome, int status, const std::string& words) {
    const bool as_expected =
        !outcome.status.killed && outcome.status.code == status && outcome.err.find(words) != std::string::npos;
    return as_expected ? ::testing::AssertionSuccess() : describe(outcome);
}

Process::Process(const fs::path& program, const Words& arguments, const Words& environment, int error_output)
    : out_(create_memory_file("out")),
      err_(create_memory_file("err")),
      child_({program, arguments, {-1, out_.get(), error_output >= 0 ? error_output : err_.get()}, environment}) {}

std::string Process::output_so_far() const { return content_of(out_); }

Outcome Process::finish() {
    if (!eventually([this] { return child_.try_wait().has_value(); })) child_.signal(SIGKILL);
    return {child_.wait(), content_of(out_), content_of(err_)};
}

Case Case::edge(const std::string& name) {
    const fs::path folder = data_path("edge") / name;
    return {folder / "circuit.zkey", folder / "witness.wtns", folder / "circuit.r1cs", folder / "vkey.json"};
}

Case Case::generated(const fs::path& folder) {
    const Workload made = Workload::generated({.kind = CircuitKind::dense, .rows = 1 << 13}, folder);
    return {made.key, made.witness, fs::path(made.key).replace_extension("r1cs"),
            fs::path(made.key).replace_extension("vkey.json")};
}

Programs::Programs()
    : bin_(find_programs()),
      cluster_(scratch_ / "cluster"),
      proof_(scratch_ / "out/proof.json"),
      publics_(scratch_ / "out/public.json"),
      environment_{"MILLRACE_CONFIG=" + (scratch_ / "config.yaml").string(),
                   "FAKE_GPU_DIR=" + scratch_.path().string()} {
    fs::create_directory(proof_.parent_path());
    configure("");
}

void Programs::TearDown() {
    if (!up_) return;
    up_->signal(SIGTERM);
    const Outcome outcome = up_->finish();
    EXPECT_TRUE(succeeded(outcome));
    if (HasFailure()) fmt::print(stderr, "The cluster's log:\n{}", outcome.err);
}

void Programs::configure(const std::string& yaml) { set_config("backend: cpu\n" + yaml); }

void Programs::set_config(const std::string& yaml) {
    const bool counts_processes = yaml.find("synth_workers") != std::string::npos;
    write_file(scratch_ / "config.yaml", (counts_processes ? "" : "synth_workers: 1\n") + yaml);
}

void Programs::use_fake_gpu(const char* program) {
    // `millrace` looks for the others beside its real self, so it cannot be a symbolic link.
    const fs::path folder = scratch_ / "bin";
    fs::create_directory(folder);
    fs::copy_file(bin_ / "millrace", folder / "millrace");
    for (const char* name : {"millrace-coordinator", "millrace-synth", "millrace-gateway"})
        fs::create_symlink(bin_ / name, folder / name);
    fs::create_symlink(own_folder() / program, folder / "millrace-gpu");
    bin_ = folder;
    set_config("");
}

void Programs::set_fault(const std::string& fault) {
    write_file(scratch_ / "next_fault", fault);
    fs::rename(scratch_ / "next_fault", scratch_ / "fault");
}

unsigned Programs::count(const std::string& event) const {
    std::ifstream events(scratch_ / "events");
    return std::count(std::istream_iterator<std::string>(events), {}, event);
}

Process Programs::start(const Words& arguments, int error_output) const {
    Words environment = environment_;
    environment.push_back("MILLRACE_DIR=" + cluster_.string());
    return {bin_ / "millrace", arguments, environment, error_output};
}

Words Programs::prove(const Case& circuit, const Words& flags) const {
    Words words{"prove", circuit.key, circuit.witness, proof_, publics_};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
}

void Programs::up(std::size_t workers) {
    up_.reset(new Process(start({"up"})));  // NOLINT(modernize-make-unique): a Process cannot be moved.
    ASSERT_TRUE(eventually([&] {
        try {
            const auto listed = status().workers;
            return listed.size() >= workers &&
                   std::all_of(listed.begin(), listed.end(), [](const auto& worker) { return worker.state == "idle"; });
        } catch (const Error&) {
            return false;
        }
    }));
}

void Programs::kill_cluster() {
    const std::vector<pid_t> family = children_of(up_->pid());
    up_->signal(SIGKILL);
    up_->finish();
    up_.reset();
    ASSERT_TRUE(eventually([&] { return std::none_of(family.begin(), family.end(), is_running); }));
}

protocol::Status Programs::status() const { return client::Client(protocol::Address(cluster_), {}).status(); }

std::vector<pid_t> Programs::pids(protocol::Role role) const {
    std::vector<pid_t> found;
    for (const protocol::WorkerStatus& worker : status().workers) {
        if (worker.role == role) found.push_back(worker.pid);
    }
    return found;
}

pid_t Programs::gateway_pid() const {
    for (const pid_t child : children_of(up_->pid())) {
        std::string program;
        std::getline(std::ifstream(fmt::format("/proc/{}/cmdline", child)), program, '\0');
        if (program.ends_with("/millrace-gateway")) return child;
    }
    return 0;
}

void Programs::add(const std::string& name, const Case& circuit) {
    ASSERT_TRUE(succeeded(run({"circuit", "add", name, circuit.key})));
}

std::string Programs::submit(const Words& arguments) {
    Words words{"submit"};
    words.insert(words.end(), arguments.begin(), arguments.end());
    const Outcome outcome = run(words);
    EXPECT_TRUE(succeeded(outcome));
    EXPECT_THAT(outcome.out, ::testing::MatchesRegex("[^ \n]+\n"));
    return outcome.out.substr(0, outcome.out.find('\n'));
}

::testing::AssertionResult Programs::outputs_verify(const Case& circuit) {
    const Outcome outcome = run({"verify", circuit.vkey, publics_, proof_});
    fs::remove(proof_);
    fs::remove(publics_);
    return succeeded(outcome);
}

}  // namespace millrace::testing

#include "synth_worker/witness/witness_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "common/formats/primes.hpp"
#include "common/formats/wtns.hpp"
#include "common/os/child_process.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/witness/input_json.hpp"

namespace millrace::witness {
namespace {

/// circom's generator keeps 40 bytes for each signal, and a circuit has a few signals for each wire.
constexpr std::uint64_t program_bytes_per_wire = 160;

/// Moves what a pipe holds into the log, with one read. Closes the pipe at its end.
void relay_output(Descriptor& pipe, OwnerLog& log) {
    std::array<char, 65536> text;
    const ssize_t size = ::read(pipe.get(), text.data(), text.size());
    if (size > 0) log.write({text.data(), static_cast<std::size_t>(size)});
    if (size == 0) pipe.reset();
}

/// Kills a process group when this process dies. The kernel does that only for a direct child.
class GroupWatcher {
public:
    explicit GroupWatcher(pid_t leader) : pid_(::fork()) {
        if (pid_ < 0) fail_with_errno(Fault::system, "watch", "a witness program");
        if (pid_ > 0) return;
        ::signal(SIGINT, SIG_IGN);
        ::signal(SIGTERM, SIG_IGN);
        ::dup2(lifeline_.read_end.get(), STDIN_FILENO);
        ::close_range(STDIN_FILENO + 1, ~0U, 0);
        for (char byte = 0; ::read(STDIN_FILENO, &byte, 1) < 0 && errno == EINTR;) continue;
        ::kill(-leader, SIGKILL);
        ::_exit(0);
    }
    GroupWatcher(const GroupWatcher&) = delete;
    GroupWatcher& operator=(const GroupWatcher&) = delete;
    ~GroupWatcher() {
        ::kill(pid_, SIGKILL);
        ::waitpid(pid_, nullptr, 0);
    }

private:
    Pipe lifeline_ = Pipe::create();
    pid_t pid_;
};

}  // namespace

WitnessProgram::WitnessProgram(std::string path, const Descriptor& file, const KeyHeader& key, const Limits& limits)
    : path_(std::move(path)), name_(printable(path_)), stamp_(FileStamp::of(file)), key_(key), limits_(limits) {
    if (!path_.starts_with('/')) fail(Fault::input, "the witness program {} needs an absolute path", name_);
    check_program();
}

void WitnessProgram::check_program() const {
    const Descriptor file(::open(path_.c_str(), O_PATH | O_CLOEXEC));
    if (!file || ::access(path_.c_str(), X_OK) != 0) fail_with_errno(Fault::input, "run the witness program", name_);
    if (FileStamp::of(file) == stamp_) return;
    fail(Fault::input, "the witness program {} has changed since its circuit was added. Add the circuit again", name_);
}

void WitnessProgram::calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const {
    // circom's generator would round an unquoted integer to a double.
    const std::string text = InputJson(input, scalar_modulus(key_.curve), limits_, log).plain_text();
    const Descriptor plain_input = create_memory_file("millrace-input");
    if (!write_fully_at(plain_input.get(), std::as_bytes(std::span(text)), 0))
        fail_with_errno(Fault::memory, "copy", input.name());
    check_program();
    run(plain_input, output, log);
    if (FileStamp::of(output).size_bytes == 0) fail(Fault::job, "the witness program {} wrote no witness", name_);
    read_witness(MappedFile(output.duplicate(), "the output of " + path_), key_, "the circuit's key");
}

void WitnessProgram::run(const Descriptor& input, const Descriptor& output, OwnerLog& log) const {
    using Clock = std::chrono::steady_clock;
    Pipe printed = Pipe::create();
    if (::fcntl(printed.read_end.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno(Fault::system, "set up", "a pipe");
    const auto deadline = Clock::now() + limits_.time;
    ChildProcess child(
        {.program = path_,
         .arguments = {"/proc/self/fd/3", "/proc/self/fd/4"},
         .descriptors = {-1, printed.write_end.get(), printed.write_end.get(), input.get(), output.get()},
         .confine_to_bytes = limits_.memory_bytes});
    printed.write_end.reset();
    const GroupWatcher watcher(child.pid());
    const Descriptor exited = open_pidfd(child.pid());
    while (!child.has_exited() && Clock::now() < deadline) {
        std::array<pollfd, 2> watched{{{printed.read_end.get(), POLLIN, 0}, {exited.get(), POLLIN, 0}}};
        ::poll(watched.data(), watched.size(), exited ? 100 : 2);
        relay_output(printed.read_end, log);
    }
    const bool in_time = child.has_exited();
    child.signal(SIGKILL);  // Also for whatever it has started.
    const ExitStatus status = child.wait();
    relay_output(printed.read_end, log);
    if (!in_time) {
        fail(Fault::job, "the witness program {} was stopped after {} s, the limit that witness_timeout_seconds sets",
             name_, std::chrono::duration<double>(limits_.time).count());
    }
    if (status.killed || status.code != 0) fail(Fault::job, "the witness program {} {}", name_, status.describe());
}

std::uint64_t WitnessProgram::memory_bytes() const {
    return std::min(limits_.memory_bytes, key_.wires * program_bytes_per_wire + stamp_.size_bytes);
}

}  // namespace millrace::witness

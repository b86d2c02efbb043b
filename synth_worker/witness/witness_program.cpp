#include "synth_worker/witness/witness_program.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <csignal>

#include <boost/algorithm/string/predicate.hpp>
#include <thread>
#include "common/base/units.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/os/child_process.hpp"
#include "common/os/descendants.hpp"
#include "common/os/shared_memory.hpp"
#include "synth_worker/witness/host_limit.hpp"
#include "synth_worker/witness/input_json.hpp"

namespace millrace::witness {
namespace {

/// circom's generator keeps 40 bytes for each signal, and a circuit has a few signals for each wire.
constexpr std::uint64_t program_bytes_per_wire = 160;
/// A failure is believed at once with `ample_processes` to spare, and after `max_tries` with `few_processes`.
constexpr unsigned ample_processes = 16, few_processes = 4, max_tries = 4;

/// The limit makes allocations fail, and only the program sees that. These are the words of C, C++, Python, Rust, Go
/// and Node.
bool complains_of_memory(const std::string& printed) {
    constexpr std::array complaints{"cannot allocate",      "bad_alloc",     "MemoryError",
                                    "memory allocation of", "out of memory", "memory exhausted",
                                    "failed to map segment"};
    return std::any_of(complaints.begin(), complaints.end(),
                       [&](const char* words) { return boost::icontains(printed, words); });
}

/// Moves what a pipe holds into the log, with one read. Closes the pipe at its end.
void relay_output(Descriptor& pipe, OwnerLog& log) {
    std::array<char, 65536> text;
    const ssize_t size = ::read(pipe.get(), text.data(), text.size());
    if (size > 0) log.write({text.data(), static_cast<std::size_t>(size)});
    if (size == 0) pipe.reset();
}

}  // namespace

void WitnessProgram::calculate(const MappedFile& input, const Descriptor& output, OwnerLog& log) const {
    // circom's generator would round an unquoted integer to a double.
    const std::string text = InputJson(input, scalar_modulus(key_.curve), limits_, log).plain_text();
    const Descriptor plain_input = create_memory_file("millrace-input");
    if (!write_fully_at(plain_input.get(), std::as_bytes(std::span(text)), 0))
        fail_with_errno(Fault::memory, "copy", input.name());
    const OwnerLog before = log;
    ExitStatus status = run(plain_input, output, log);
    // A program that cannot start a process of its own fails just as it does for a wrong input.
    const auto has_failed = [&] { return status.killed || status.code != 0 || FileStamp::of(output).size_bytes == 0; };
    for (unsigned tries = 1; has_failed(); ++tries) {
        const unsigned spare = spare_processes(ample_processes);
        if (spare == ample_processes) break;
        if (tries == max_tries && spare >= few_processes) break;
        if (tries == max_tries)
            fail(
                Fault::shortage,
                "too few processes may be started for the witness program {}. Raise the limit (ulimit -u, or TasksMax)",
                name_);
        std::this_thread::sleep_for(std::chrono::milliseconds(100));
        if (::ftruncate(output.get(), 0) != 0) fail_with_errno(Fault::system, "empty", "the witness");
        log = before;
        status = run(plain_input, output, log);
    }
    // The kernel may have killed it for memory that something else took.
    if (status.killed && status.code == SIGKILL)
        protocol::refuse(Fault::job, protocol::Reason::workers_lost, "the witness program {} {}", name_,
                         status.describe());
    if (has_failed() && complains_of_memory(OwnerLog(log).finish()))
        fail_on_this_host(Fault::job, "the witness program {} ran out of memory, which witness_memory limits to {}",
                          name_, format_bytes(limits_.memory_bytes));
    // Nothing tells a wrong input from a data file that only this host lacks.
    if (has_failed()) {
        // A program that does not check its allocations crashes when one is refused.
        const bool has_crashed = status.killed && status.code == SIGSEGV;
        protocol::refuse(Fault::job, protocol::Reason::program_failed, "the witness program {} {}{}{}", name_,
                         status.killed || status.code != 0 ? status.describe() : "wrote no witness",
                         has_crashed ? fmt::format(". It may need more than witness_memory, which is {}",
                                                   format_bytes(limits_.memory_bytes))
                                     : "",
                         files_.why_neighbours_are_missing());
    }
    read_witness(MappedFile(output.duplicate(), "the output of " + name_), key_, "the circuit's key");
}

ExitStatus WitnessProgram::run(const Descriptor& input, const Descriptor& output, OwnerLog& log) const {
    using Clock = std::chrono::steady_clock;
    Pipe printed = Pipe::create();
    if (::fcntl(printed.read_end.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno(Fault::system, "set up", "a pipe");
    const auto deadline = Clock::now() + limits_.time;
    std::vector descriptors{-1, printed.write_end.get(), printed.write_end.get(), input.get(), output.get()};
    const ProgramFiles::Launch launch(files_, static_cast<int>(descriptors.size()));
    descriptors.insert(descriptors.end(), launch.descriptors.begin(), launch.descriptors.end());
    ChildProcess child({.program = launch.program,
                        .arguments = {"/proc/self/fd/3", "/proc/self/fd/4"},
                        .descriptors = descriptors,
                        .confine_to_bytes = limits_.memory_bytes});
    printed.write_end.reset();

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
        fail_on_this_host(Fault::job,
                          "the witness program {} was stopped after {} s, the limit that witness_timeout_seconds sets",
                          name_, std::chrono::duration<double>(limits_.time).count());
    }
    return status;
}

std::uint64_t WitnessProgram::memory_bytes() const {
    return std::min(limits_.memory_bytes, key_.wires * program_bytes_per_wire + files_.program().bytes().size());
}

}  // namespace millrace::witness

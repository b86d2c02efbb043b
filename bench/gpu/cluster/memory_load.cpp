#include "bench/gpu/cluster/memory_load.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "cli/bench/measure.hpp"
#include "common/base/units.hpp"
#include "common/os/host_memory.hpp"

namespace millrace::bench {
namespace {

/// Far more than a core's share of any cache.
constexpr std::size_t buffer_bytes = 128 * mebibyte;

}  // namespace

unsigned MemoryLoad::process_count() {
    static const unsigned count = std::max<std::uint64_t>(
        1, std::min<std::uint64_t>(restrict_cpus(0) / 2, available_memory_bytes() / 4 / buffer_bytes));
    return count;
}

MemoryLoad::MemoryLoad(std::chrono::seconds limit) {
    Pipe started = Pipe::create();
    while (processes_.size() < process_count()) {
        processes_.emplace_back(ChildProcess::Command{.program = std::filesystem::read_symlink("/proc/self/exe"),
                                                      .arguments = {flag, std::to_string(limit.count())},
                                                      .descriptors = {-1, started.write_end.get(), STDERR_FILENO}});
    }
    started.write_end.reset();
    for (std::size_t count = 0; count < processes_.size(); ++count) {
        if (char mark = 0; ::read(started.read_end.get(), &mark, 1) != 1)
            fail(Fault::system, "a process that should load the memory did not start");
    }
}

MemoryLoad::~MemoryLoad() {
    for (const ChildProcess& process : processes_) process.signal(SIGKILL);
    for (ChildProcess& process : processes_) process.wait();
}

void MemoryLoad::saturate(std::chrono::seconds limit) {
    const auto deadline = std::chrono::steady_clock::now() + limit;
    std::vector<char> buffer(buffer_bytes, 1);
    if (::write(STDOUT_FILENO, buffer.data(), 1) != 1) return;
    ::close(STDOUT_FILENO);
    while (std::chrono::steady_clock::now() < deadline) {
        std::memcpy(buffer.data(), buffer.data() + buffer_bytes / 2, buffer_bytes / 2);
        asm volatile("" : : "r"(buffer.data()) : "memory");  // Or the compiler drops the copy.
    }
}

}  // namespace millrace::bench

#pragma once

#include <cuda_runtime.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

// A CUDA runtime for tests, which runs the back end's own kernels and host code on the CPU and is as awkward as the
// rules allow. Threads, warps and blocks run in a seeded random order; new memory holds noise; a stream's work waits
// until something needs it. Every function is thread-safe.
namespace millrace::emulator {

struct DeviceModel {
    int architecture = 90;
    int multiprocessors = 1;
    std::uint64_t memory_bytes = std::uint64_t{16} << 30;
    bool registers_read_only = true;
    bool has_kernel_images = true;
    int host_node = -1;
    const char* name = "Emulated GPU";
    bool registers_memory = true;
};

struct Setup {
    std::uint64_t seed = 1;
    bool has_driver = true;
    /// Tests use the last, so that a thread that forgets to select it is caught.
    std::vector<DeviceModel> devices = {{}, {}};
    /// Whether other streams also run ahead, by a random amount, whenever the host waits for one.
    bool streams_run_ahead = false;
    /// Whether every copy that may come before a kernel does so, as if the bus were infinitely fast.
    bool copies_run_ahead = false;
    /// With that, whether the kernels of urgent streams do so too.
    bool urgent_kernels_run_ahead = false;
};

/// Starts afresh, as a new process would. Nothing may be left allocated.
void reset(const Setup& setup);

/// One of the host's calls, or a piece of a stream's work.
struct Operation {
    /// The runtime function that made it.
    std::string call;
    /// Streams are numbered from 1 as they are created; 0 is none.
    unsigned stream = 0;
    std::uint64_t bytes = 0;
    const void* kernel = nullptr;
    /// For a copy, whether it goes to the device.
    bool uploads = false;
    /// For a kernel that has run, the most exchanges that one warp made: the length of its longest loop.
    std::uint64_t most_exchanges = 0;
    /// Also, its atomics outside shared memory, and the bytes that it loaded with `__ldcs`.
    std::uint64_t global_atomics = 0, streamed_bytes = 0;
};

struct Record {
    /// In the order that the host made them.
    std::vector<Operation> calls;
    /// In the order that the device did them.
    std::vector<Operation> executed;
    std::uint64_t pageable_copy_bytes = 0;
    /// Launches of kernels that had not been loaded ahead.
    std::uint64_t lazy_loads = 0;
    /// The most operations that one stream held at once. A graph counts as one.
    std::size_t deepest_queue = 0;

    [[nodiscard]] std::size_t count(const std::string& call) const;
};

/// What has happened since the last time.
Record take_record();

/// The rules broken since the last time. Each also fails the device for good, as it might a real one.
std::vector<std::string> take_violations();

/// How many allocations, registrations, streams, events and graphs exist.
std::size_t live_resources();

/// Makes a call fail, after `calls` more have succeeded. Errors from `cudaErrorIllegalAddress` to
/// `cudaErrorLaunchFailure` are sticky: all queued work is lost and every later call fails.
void inject_error(std::uint64_t calls, cudaError_t error);

/// From now on, a host thread that waits for an event or a stream never wakes. Only the process's end stops that.
void inject_hang();

/// Runs `action` once, on the thread and at the start of the next call that waits for the device.
void at_next_wait(std::function<void()> action);

}  // namespace millrace::emulator

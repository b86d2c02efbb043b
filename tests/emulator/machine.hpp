#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "tests/emulator/emulator.hpp"
#include "tests/emulator/grid.hpp"

namespace millrace::emulator {

/// One recording of an event.
struct Moment {
    cudaStream_t stream;
    std::optional<std::chrono::steady_clock::time_point> time;
};

struct Work {
    Operation operation;
    std::function<void()> run;
    std::shared_ptr<Moment> after;
    /// The pinned host memory that it reads or writes.
    const void* host_memory = nullptr;
    /// Whether it is not the last of its graph.
    bool is_inside_graph = false;
};

}  // namespace millrace::emulator

struct CUstream_st {
    unsigned number;
    int device;
    bool is_urgent;
    std::deque<millrace::emulator::Work> queue;
    std::size_t depth = 0;
};

struct CUevent_st {
    int device;
    bool is_timed;
    std::shared_ptr<millrace::emulator::Moment> last;
};

namespace millrace::emulator {

struct Region {
    std::size_t bytes;
    int device;
};

/// Ranges of memory, by their first byte.
class Regions : public std::map<const char*, Region> {
public:
    /// The one that holds all of a range, or the end.
    [[nodiscard]] const_iterator holding(const void* memory, std::size_t bytes) const;
    [[nodiscard]] bool overlaps(const void* memory, std::size_t bytes) const;
};

/// The emulator's whole state, behind one lock. Kernels run under it too, on whichever thread waits for them.
struct Machine {
    Setup setup;
    Noise noise{1};
    Record record;
    std::vector<std::string> violations;

    cudaError_t sticky_error = cudaSuccess;
    std::optional<std::pair<std::uint64_t, cudaError_t>> injection;

    Regions device_memory, pinned_memory;
    std::vector<std::unique_ptr<CUstream_st>> streams;
    unsigned streams_created = 0;
    std::size_t events = 0, graphs = 0;
    std::map<const void*, Binder> loaded_kernels;
    std::map<const void*, std::size_t> shared_allowances;

    /// Records a broken rule and fails the device.
    cudaError_t violate(const std::string& rule);
    void fail_for_good(cudaError_t error);

    /// Queues the call being made.
    cudaError_t enqueue(cudaStream_t stream, Work work);
    /// Each does only what it must, then returns the device's state.
    cudaError_t run_until(const Moment& moment);
    cudaError_t drain(cudaStream_t stream);
    cudaError_t drain_all();
    void maybe_run_ahead();

private:
    void step(cudaStream_t stream);
    void run_next(cudaStream_t stream);
    void run_copies_ahead();
};

/// What the calls of those names queue, for a graph's nodes to do too.
cudaError_t queue_kernel(Machine& machine, const cudaLaunchConfig_t& config, const void* kernel,
                         std::function<void()> thread);
cudaError_t queue_copy(Machine& machine, void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                       cudaStream_t stream);
cudaError_t queue_fill(Machine& machine, void* memory, int value, std::size_t bytes, cudaStream_t stream);
cudaError_t queue_record(Machine& machine, cudaEvent_t event, cudaStream_t stream);

/// The calling thread's device.
int& current_device();

/// Makes one of the host's calls: takes the lock, records it, and runs `body` unless the call is due to fail.
cudaError_t call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body);

/// The same for a call in which the host waits for the device.
cudaError_t waiting_call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body);

/// The same for a call that gives something back, which it does even if it reports a failure.
cudaError_t release_call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body);
/// Comes before a call in which the host waits, outside the lock.
void begin_wait();

}  // namespace millrace::emulator

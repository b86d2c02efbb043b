#include "tests/emulator/machine.hpp"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "common/base/check.hpp"

namespace millrace::emulator {
namespace {

std::mutex mutex;
Machine machine;
std::atomic<bool> hangs = false;
std::function<void()> next_wait_action;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t admit(const Operation& operation) {
    machine.record.calls.push_back(operation);
    if (!machine.setup.has_driver) return cudaErrorInsufficientDriver;
    if (machine.injection && machine.injection->first-- == 0) {
        const cudaError_t error = machine.injection->second;
        machine.injection.reset();
        if (error >= cudaErrorIllegalAddress && error <= cudaErrorLaunchFailure) machine.fail_for_good(error);
        return error;
    }
    return machine.sticky_error;
}

cudaError_t remember(cudaError_t status) {
    if (status != cudaSuccess) last_error = status;
    return status;
}

}  // namespace

Regions::const_iterator Regions::holding(const void* memory, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(memory);
    auto region = upper_bound(first);
    if (region == begin()) return end();
    --region;
    return first + bytes <= region->first + region->second.bytes ? region : end();
}

bool Regions::overlaps(const void* memory, std::size_t bytes) const {
    const auto* first = static_cast<const char*>(memory);
    auto region = lower_bound(first + bytes);
    if (region == begin()) return false;
    --region;
    return region->first + region->second.bytes > first;
}

cudaError_t Machine::violate(const std::string& rule) {
    violations.push_back(rule);
    fail_for_good(cudaErrorLaunchFailure);
    return sticky_error;
}

void Machine::fail_for_good(cudaError_t error) {
    sticky_error = error;
    for (const auto& stream : streams) {
        stream->queue.clear();
        stream->depth = 0;
    }
}

cudaError_t Machine::enqueue(cudaStream_t stream, Work work) {
    if (stream == nullptr) return violate("work on the default stream");
    if (stream->device != current_device()) return violate("work for a device that the thread has not selected");
    record.calls.back().stream = stream->number;
    work.operation = record.calls.back();
    work.is_inside_graph = work.operation.call == "cudaGraphLaunch";
    stream->depth += work.is_inside_graph ? 0 : 1;
    stream->queue.push_back(std::move(work));
    record.deepest_queue = std::max(record.deepest_queue, stream->depth);
    // A device's queue holds about 1,000, and a launch into a full one blocks the host.
    if (stream->depth > 900) return violate("a stream more than 900 operations deep");
    return cudaSuccess;
}

void Machine::step(cudaStream_t stream) {
    const Work& next = stream->queue.front();
    if (const std::shared_ptr<Moment> after = next.after; after && !after->time) {
        run_until(*after);
        return;
    }
    if (setup.copies_run_ahead && next.operation.kernel != nullptr &&
        !(stream->is_urgent && setup.urgent_kernels_run_ahead))
        run_copies_ahead();
    run_next(stream);
}

void Machine::run_next(cudaStream_t stream) {
    const Work work = std::move(stream->queue.front());
    stream->queue.pop_front();
    stream->depth -= work.is_inside_graph ? 0 : 1;
    record.executed.push_back(work.operation);
    if (work.run) work.run();
}

void Machine::run_copies_ahead() {
    const auto is_ready = [this](const CUstream_st& stream) {
        const Work& work = stream.queue.front();
        return (work.operation.kernel == nullptr || (stream.is_urgent && setup.urgent_kernels_run_ahead)) &&
               (!work.after || work.after->time);
    };
    for (bool moved = true; std::exchange(moved, false);) {
        for (const auto& stream : streams) {
            for (; !stream->queue.empty() && is_ready(*stream); moved = true) run_next(stream.get());
        }
    }
}

cudaError_t Machine::run_until(const Moment& moment) {
    while (!moment.time && sticky_error == cudaSuccess) step(moment.stream);
    return sticky_error;
}

cudaError_t Machine::drain(cudaStream_t stream) {
    while (!stream->queue.empty()) step(stream);
    return sticky_error;
}

cudaError_t Machine::drain_all() {
    for (const auto& stream : streams) drain(stream.get());
    return sticky_error;
}

void Machine::maybe_run_ahead() {
    if (!setup.streams_run_ahead || streams.empty()) return;
    std::size_t queued = 0;
    for (const auto& stream : streams) queued += stream->queue.size();
    for (std::uint32_t tries = noise.below(queued + 1); tries > 0; --tries) {
        CUstream_st* stream = streams[noise.below(streams.size())].get();
        if (!stream->queue.empty()) step(stream);
    }
}

int& current_device() {
    thread_local int device = 0;
    return device;
}

cudaError_t call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body) {
    const std::lock_guard lock(mutex);
    const cudaError_t status = admit(operation);
    return remember(status == cudaSuccess ? body(machine) : status);
}

cudaError_t waiting_call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body) {
    begin_wait();
    while (hangs) std::this_thread::sleep_for(std::chrono::hours(1));
    return call(operation, [&](Machine& waited_for) {
        waited_for.maybe_run_ahead();
        return body(waited_for);
    });
}

cudaError_t release_call(const Operation& operation, const std::function<cudaError_t(Machine&)>& body) {
    const std::lock_guard lock(mutex);
    const cudaError_t status = admit(operation);
    const cudaError_t own_status = body(machine);
    return remember(status == cudaSuccess ? own_status : status);
}

void reset(const Setup& setup) {
    MILLRACE_CHECK(live_resources() == 0);
    const std::lock_guard lock(mutex);
    machine = Machine{};
    machine.setup = setup;
    machine.noise = Noise(setup.seed);
    current_device() = 0;
}

std::size_t Record::count(const std::string& call) const {
    return std::count_if(calls.begin(), calls.end(), [&](const Operation& each) { return each.call == call; });
}

Record take_record() {
    const std::lock_guard lock(mutex);
    return std::exchange(machine.record, {});
}

std::vector<std::string> take_violations() {
    const std::lock_guard lock(mutex);
    return std::exchange(machine.violations, {});
}

std::size_t live_resources() {
    const std::lock_guard lock(mutex);
    return machine.device_memory.size() + machine.pinned_memory.size() + machine.streams.size() + machine.events +
           machine.graphs;
}

void inject_error(std::uint64_t calls, cudaError_t error) {
    const std::lock_guard lock(mutex);
    machine.injection = {calls, error};
}

void inject_hang() { hangs = true; }

void at_next_wait(std::function<void()> action) {
    const std::lock_guard lock(mutex);
    next_wait_action = std::move(action);
}

void begin_wait() {
    std::unique_lock lock(mutex);
    const auto action = std::exchange(next_wait_action, nullptr);
    lock.unlock();
    if (action) action();
}

}  // namespace millrace::emulator

cudaError_t cudaGetLastError() { return std::exchange(millrace::emulator::last_error, cudaSuccess); }

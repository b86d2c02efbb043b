#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

#include <array>
#include <optional>
#include "gpu_worker/cuda/kernels/kernel.hpp"

// Owners for the CUDA runtime's resources. Each belongs to the device that was current when it was made.
namespace millrace::cuda {

/// Throws `Fault::memory` or `Fault::device` unless the call succeeded. `action` completes "cannot ...".
void check(cudaError_t status, const char* action);

/// Errors are dropped: a device that fails while being given back fails the next call too.
template <class Handle, cudaError_t (*release)(Handle)>
struct Releaser {
    void operator()(Handle handle) const { release(handle); }
};

template <class Handle, cudaError_t (*release)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Handle, release>>;

class Event {
public:
    /// An event that only orders work is cheaper to record.
    enum class Use : std::uint8_t { ordering, timing };

    explicit Event(Use use);
    Event() : Event(Use::ordering) {}

    [[nodiscard]] cudaEvent_t handle() const { return handle_.get(); }

    /// Sleeps until the work before its last recording is done.
    void await() const;
    /// Both events must be for timing, and have happened.
    [[nodiscard]] double ms_since(const Event& earlier) const;

private:
    Owned<cudaEvent_t, cudaEventDestroy> handle_;
};

struct LaunchShape {
    dim3 blocks;
    std::uint32_t threads = block_threads;
    std::size_t shared_bytes = 0;
};

/// Some kernels of Linux refuse to pin more at once. Host memory is pinned in pieces that end at multiples of this, and
/// no copy spans two.
inline constexpr std::size_t max_pinned_bytes = std::size_t{1} << 30;

inline std::size_t bytes_in_piece(const void* host, std::size_t bytes) {
    return std::min(bytes, max_pinned_bytes - reinterpret_cast<std::uintptr_t>(host) % max_pinned_bytes);
}

/// A fixed sequence of work, which the device takes in one call. It is built node by node, since capturing a stream
/// would restrict what other threads may ask of CUDA meanwhile.
class Graph {
public:
    Graph();

    void add_kernel(const void* entry, const LaunchShape& shape, const void* arguments);
    void add_download(void* host, const void* device, std::size_t bytes);
    /// `bytes` is a multiple of 4.
    void add_zero(void* device, std::size_t bytes);
    void add_record(const Event& event);
    /// Nothing is added after this.
    void finish();
    [[nodiscard]] cudaGraphExec_t handle() const { return executable_.get(); }

private:
    template <class Adder, class... Parameters>
    void append(Adder add, Parameters... parameters);

    Owned<cudaGraph_t, cudaGraphDestroy> nodes_;
    Owned<cudaGraphExec_t, cudaGraphExecDestroy> executable_;
    cudaGraphNode_t last_ = nullptr;
};

/// A queue of work for the device, filled by one thread at a time. CUDA blocks a launch once about 1,000 are queued,
/// and may spin meanwhile. So a stream sleeps before it is 900 deep; otherwise only the functions named `await` wait.
class Stream {
public:
    /// The device gives an urgent stream's thread blocks the first room that comes free.
    enum class Priority : std::uint8_t { usual, urgent };

    explicit Stream(Priority priority);
    Stream() : Stream(Priority::usual) {}
    /// This one runs nothing, and adds its work to the graph instead. It takes no upload, and follows no event.
    explicit Stream(Graph& graph) : graph_(&graph) {}

    template <class Arguments>
    void launch(const Kernel<Arguments>& kernel, const LaunchShape& shape, const Arguments& arguments) const {
        if (graph_ != nullptr) return graph_->add_kernel(kernel, shape, &arguments);
        cudaLaunchConfig_t config{};
        config.gridDim = shape.blocks;
        config.blockDim = dim3(shape.threads);
        config.dynamicSmemBytes = shape.shared_bytes;
        config.stream = with_room();
        check_launch(cudaLaunchKernelEx(&config, kernel.entry, arguments), kernel.name);
    }

    void launch(const Graph& graph) const;
    void upload(void* device, const void* host, std::size_t bytes) const;
    void download(void* host, const void* device, std::size_t bytes) const;
    void zero(void* device, std::size_t bytes) const;
    void record(const Event& event) const;
    /// Holds later work back until the event's last recording has happened.
    void follow(const Event& event) const;

    void await() const;
    /// For destructors: returns once the queue is empty or the device has failed.
    void await_quietly() const noexcept;

    /// Copies from ordinary memory, which is free again on return.
    template <class T>
    void await_upload(T* device, std::span<const T> host) const {
        upload(device, host.data(), host.size_bytes());
        await();
    }

private:
    static void check_launch(cudaError_t status, const char* kernel);

    /// The handle, for one more operation.
    [[nodiscard]] cudaStream_t with_room() const;

    Owned<cudaStream_t, cudaStreamDestroy> handle_;
    Graph* graph_ = nullptr;
    /// Recorded in turn, at equal distances.
    std::optional<std::array<Event, 3>> milestones_;
    mutable std::uint64_t operations_ = 0;
};

/// Page-locked host memory, which copies reach without blocking the host.
class PinnedMemory {
public:
    explicit PinnedMemory(std::size_t bytes);

    template <class T>
    [[nodiscard]] T* as() const {
        return static_cast<T*>(memory_.get());
    }

private:
    Owned<void*, cudaFreeHost> memory_;
};

}  // namespace millrace::cuda

#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>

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
    Event();

    [[nodiscard]] cudaEvent_t handle() const { return handle_.get(); }

    /// Sleeps until the work before its last recording is done.
    void await() const;
    /// Both events must have happened.
    [[nodiscard]] double ms_since(const Event& earlier) const;

private:
    Owned<cudaEvent_t, cudaEventDestroy> handle_;
};

struct LaunchShape {
    dim3 blocks;
    std::uint32_t threads = block_threads;
    std::size_t shared_bytes = 0;
};

/// A queue of work for the device. Only the functions named `await` wait for it.
class Stream {
public:
    Stream();

    template <class Arguments>
    void launch(const Kernel<Arguments>& kernel, const LaunchShape& shape, const Arguments& arguments) const {
        cudaLaunchConfig_t config{};
        config.gridDim = shape.blocks;
        config.blockDim = dim3(shape.threads);
        config.dynamicSmemBytes = shape.shared_bytes;
        config.stream = handle_.get();
        check_launch(cudaLaunchKernelEx(&config, kernel.entry, arguments), kernel.name);
    }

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

    Owned<cudaStream_t, cudaStreamDestroy> handle_;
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

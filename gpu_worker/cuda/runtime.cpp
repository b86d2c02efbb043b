#include "gpu_worker/cuda/runtime.hpp"

#include "common/base/error.hpp"

namespace millrace::cuda {

void check(cudaError_t status, const char* action) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    fail(status == cudaErrorMemoryAllocation ? Fault::memory : Fault::device, "CUDA cannot {}: {} ({})", action,
         cudaGetErrorString(status), cudaGetErrorName(status));
}

Event::Event() {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync), "create an event");
    handle_.reset(event);
}

void Event::await() const { check(cudaEventSynchronize(handle()), "finish the device's work"); }

double Event::ms_since(const Event& earlier) const {
    float ms = 0;
    check(cudaEventElapsedTime(&ms, earlier.handle(), handle()), "time the device's work");
    return ms;
}

Stream::Stream() {
    cudaStream_t stream = nullptr;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), "create a stream");
    handle_.reset(stream);
}

void Stream::upload(void* device, const void* host, std::size_t bytes) const {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(device, host, bytes, cudaMemcpyHostToDevice, handle_.get()), "copy to the device");
}

void Stream::download(void* host, const void* device, std::size_t bytes) const {
    if (bytes == 0) return;
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, handle_.get()), "copy from the device");
}

void Stream::zero(void* device, std::size_t bytes) const {
    if (bytes == 0) return;
    check(cudaMemsetAsync(device, 0, bytes, handle_.get()), "clear device memory");
}

void Stream::record(const Event& event) const {
    check(cudaEventRecord(event.handle(), handle_.get()), "record an event");
}

void Stream::follow(const Event& event) const {
    check(cudaStreamWaitEvent(handle_.get(), event.handle(), 0), "order two streams");
}

void Stream::await() const {
    const cudaError_t status = cudaStreamSynchronize(handle_.get());
    // A failure that spares the device may leave copies queued, and the caller is about to free what they read.
    if (status != cudaSuccess) await_quietly();
    check(status, "finish the device's work");
}

void Stream::await_quietly() const noexcept { cudaStreamSynchronize(handle_.get()); }

void Stream::check_launch(cudaError_t status, const char* kernel) {
    if (status != cudaSuccess) check(status, fmt::format("launch the kernel {}", kernel).c_str());
}

PinnedMemory::PinnedMemory(std::size_t bytes) {
    void* memory = nullptr;
    const cudaError_t status = cudaMallocHost(&memory, bytes);
    if (status != cudaSuccess) check(status, fmt::format("lock {} bytes of host memory", bytes).c_str());
    memory_.reset(memory);
}

}  // namespace millrace::cuda

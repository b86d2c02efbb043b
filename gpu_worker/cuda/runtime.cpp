#include "gpu_worker/cuda/runtime.hpp"

#include "common/base/check.hpp"
#include "common/base/error.hpp"

namespace millrace::cuda {

void check(cudaError_t status, const char* action) {
    if (status == cudaSuccess) return;
    cudaGetLastError();
    fail(status == cudaErrorMemoryAllocation ? Fault::memory : Fault::device, "CUDA cannot {}: {} ({})", action,
         cudaGetErrorString(status), cudaGetErrorName(status));
}

Event::Event(Use use) {
    cudaEvent_t event = nullptr;
    check(cudaEventCreateWithFlags(&event, cudaEventBlockingSync | (use == Use::timing ? 0 : cudaEventDisableTiming)),
          "create an event");
    handle_.reset(event);
}

void Event::await() const { check(cudaEventSynchronize(handle()), "finish the device's work"); }

double Event::ms_since(const Event& earlier) const {
    float ms = 0;
    check(cudaEventElapsedTime(&ms, earlier.handle(), handle()), "time the device's work");
    return ms;
}

Graph::Graph() {
    cudaGraph_t graph = nullptr;
    check(cudaGraphCreate(&graph, 0), "create a graph");
    nodes_.reset(graph);
}

template <class Adder, class... Parameters>
void Graph::append(Adder add, Parameters... parameters) {
    cudaGraphNode_t previous = last_;
    check(add(&last_, nodes_.get(), previous != nullptr ? &previous : nullptr, previous != nullptr ? 1 : 0,
              parameters...),
          "build a graph");
}

void Graph::add_kernel(const void* entry, const LaunchShape& shape, const void* arguments) {
    void* parameters = const_cast<void*>(arguments);
    const cudaKernelNodeParams node{const_cast<void*>(entry),
                                    shape.blocks,
                                    dim3(shape.threads),
                                    static_cast<unsigned>(shape.shared_bytes),
                                    &parameters,
                                    nullptr};
    append(cudaGraphAddKernelNode, &node);
}

void Graph::add_download(void* host, const void* device, std::size_t bytes) {
    append(cudaGraphAddMemcpyNode1D, host, device, bytes, cudaMemcpyDeviceToHost);
}

void Graph::add_zero(void* device, std::size_t bytes) {
    MILLRACE_CHECK(bytes % 4 == 0);
    const cudaMemsetParams node{
        .dst = device, .pitch = 0, .value = 0, .elementSize = 4, .width = bytes / 4, .height = 1};
    append(cudaGraphAddMemsetNode, &node);
}

void Graph::add_record(const Event& event) { append(cudaGraphAddEventRecordNode, event.handle()); }

void Graph::finish() {
    cudaGraphExec_t executable = nullptr;
    check(cudaGraphInstantiateWithFlags(&executable, nodes_.get(), 0), "prepare a graph");
    executable_.reset(executable);
    nodes_.reset();
}

Stream::Stream(Priority priority) : milestones_(std::in_place) {
    cudaStream_t stream = nullptr;
    // A lower number is more urgent, and CUDA clamps it to the device's range.
    check(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, priority == Priority::urgent ? -1 : 0),
          "create a stream");
    handle_.reset(stream);
}

cudaStream_t Stream::with_room() const {
    constexpr std::uint64_t distance = 200;
    MILLRACE_CHECK(graph_ == nullptr);
    if (++operations_ % distance == 0) {
        const Event& oldest = (*milestones_)[operations_ / distance % milestones_->size()];
        if (operations_ > distance * milestones_->size()) oldest.await();
        check(cudaEventRecord(oldest.handle(), handle_.get()), "record an event");
    }
    return handle_.get();
}

void Stream::launch(const Graph& graph) const { check(cudaGraphLaunch(graph.handle(), with_room()), "launch a graph"); }

void Stream::upload(void* device, const void* host, std::size_t bytes) const {
    for (std::size_t done = 0, piece = 0; done < bytes; done += piece) {
        const auto* source = static_cast<const std::byte*>(host) + done;
        piece = bytes_in_piece(source, bytes - done);
        check(
            cudaMemcpyAsync(static_cast<std::byte*>(device) + done, source, piece, cudaMemcpyHostToDevice, with_room()),
            "copy to the device");
    }
}

void Stream::download(void* host, const void* device, std::size_t bytes) const {
    if (bytes == 0) return;
    if (graph_ != nullptr) return graph_->add_download(host, device, bytes);
    check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, with_room()), "copy from the device");
}

void Stream::zero(void* device, std::size_t bytes) const {
    if (bytes == 0) return;
    if (graph_ != nullptr) return graph_->add_zero(device, bytes);
    check(cudaMemsetAsync(device, 0, bytes, with_room()), "clear device memory");
}

void Stream::record(const Event& event) const {
    if (graph_ != nullptr) return graph_->add_record(event);
    check(cudaEventRecord(event.handle(), with_room()), "record an event");
}

void Stream::follow(const Event& event) const {
    check(cudaStreamWaitEvent(with_room(), event.handle(), 0), "order two streams");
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

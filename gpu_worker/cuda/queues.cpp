#include "gpu_worker/cuda/queues.hpp"

#include <algorithm>

#include "common/base/units.hpp"

namespace millrace::cuda {
namespace {

template <class Visitor>
void for_each_stream(const Queues& queues, Visitor visit) {
    for (const Stream* stream : {&queues.upload, &queues.feed, &queues.compute, &queues.sort, &queues.small_upload})
        visit(*stream);
    for (const Stream& stream : queues.small_keys) visit(stream);
}

}  // namespace

Queues::Queues(Device selected) : device(std::move(selected)) {
    const Event event;
    for_each_stream(*this, [&](const Stream& stream) { stream.record(event); });
}

void Queues::await_quietly() const noexcept {
    for_each_stream(*this, [](const Stream& stream) { stream.await_quietly(); });
}

DeviceRoom Queues::room(std::uint64_t cap_bytes) const {
    std::size_t free_bytes = 0;
    std::size_t total_bytes = 0;
    check(cudaMemGetInfo(&free_bytes, &total_bytes), "read the device's free memory");
    if (cap_bytes != 0 && cap_bytes < total_bytes) {
        free_bytes -= std::min(free_bytes, total_bytes - cap_bytes);
        total_bytes = cap_bytes;
    }
    // The driver rounds allocations up to 2 MiB, and has needs of its own.
    const std::uint64_t margin_bytes = std::min(total_bytes / 32, 256 * mebibyte);
    const auto less_margin = [&](std::uint64_t bytes) { return bytes - std::min(bytes, margin_bytes); };
    return {less_margin(std::min(free_bytes + key_bytes, total_bytes)), less_margin(free_bytes)};
}

}  // namespace millrace::cuda

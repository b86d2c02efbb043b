#include "gpu_worker/cuda/pinned_segments.hpp"

#include <algorithm>

#include "common/base/error.hpp"

namespace millrace::cuda {
namespace {

bool registers_read_only(const Device& device) {
    int supported = 0;
    check(cudaDeviceGetAttribute(&supported, cudaDevAttrHostRegisterReadOnlySupported, device.ordinal),
          "read the device's attributes");
    return supported != 0;
}

bool is_refusal(cudaError_t status) {
    return status == cudaErrorInvalidValue || status == cudaErrorNotSupported || status == cudaErrorOperatingSystem ||
           status == cudaErrorNotPermitted || status == cudaErrorHostMemoryAlreadyRegistered ||
           status == cudaErrorMemoryAllocation;
}

}  // namespace

PinnedSegments::PinnedSegments(const Device& device) : takes_read_only_(registers_read_only(device)) {}

void PinnedSegments::pin(std::span<const std::byte> segment) {
    void* address = const_cast<std::byte*>(segment.data());
    const cudaError_t status = cudaHostRegister(address, segment.size(),
                                                takes_read_only_ ? cudaHostRegisterReadOnly : cudaHostRegisterDefault);
    if (is_refusal(status)) {
        cudaGetLastError();
    } else if (status != cudaSuccess) {
        check(status, fmt::format("pin a segment of {} bytes", segment.size()).c_str());
    }
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = segments_.try_emplace(segment.data());
    if (!is_new) return;
    entry->second.end = segment.data() + segment.size();
    if (status == cudaSuccess) entry->second.registration.reset(address);
}

void PinnedSegments::unpin(std::span<const std::byte> segment) {
    const std::lock_guard lock(mutex_);
    segments_.erase(segment.data());
}

std::size_t PinnedSegments::refused() const {
    const std::lock_guard lock(mutex_);
    return std::count_if(segments_.begin(), segments_.end(),
                         [](const auto& each) { return !each.second.registration; });
}

bool PinnedSegments::holds(const void* begin, const void* end) const {
    const std::lock_guard lock(mutex_);
    const auto next = segments_.upper_bound(begin);
    return next != segments_.begin() && std::less_equal<const void*>()(end, std::prev(next)->second.end);
}

}  // namespace millrace::cuda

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
    Segment pinned{segment.data() + segment.size(), {}};
    for (auto rest = segment; !rest.empty();) {
        void* address = const_cast<std::byte*>(rest.data());
        const std::size_t bytes = bytes_in_piece(address, rest.size());
        const cudaError_t status =
            cudaHostRegister(address, bytes, takes_read_only_ ? cudaHostRegisterReadOnly : cudaHostRegisterDefault);
        if (is_refusal(status)) {
            pinned.refusal = cudaGetLastError();
        } else {
            if (status != cudaSuccess) check(status, fmt::format("pin a segment of {} bytes", segment.size()).c_str());
            pinned.registrations.emplace_back(address);
        }
        rest = rest.subspan(bytes);
    }
    const std::lock_guard lock(mutex_);
    segments_.try_emplace(segment.data(), std::move(pinned));
}

void PinnedSegments::unpin(std::span<const std::byte> segment) {
    // Unregistering waits for the device, so it happens after the lock is given up.
    decltype(segments_)::node_type leaving;
    const std::lock_guard lock(mutex_);
    leaving = segments_.extract(segment.data());
}

std::string PinnedSegments::refusals() const {
    const std::lock_guard lock(mutex_);
    std::size_t count = 0;
    cudaError_t error = cudaSuccess;
    for (const auto& [address, segment] : segments_) {
        if (segment.refusal == cudaSuccess) continue;
        ++count;
        error = segment.refusal;
    }
    return count == 0 ? ""
                      : fmt::format("the driver would not pin {} of {} ({})", count, segments_.size(),
                                    cudaGetErrorName(error));
}

bool PinnedSegments::holds(const void* begin, const void* end) const {
    const std::lock_guard lock(mutex_);
    const auto next = segments_.upper_bound(begin);
    return next != segments_.begin() && std::less_equal<const void*>()(end, std::prev(next)->second.end);
}

}  // namespace millrace::cuda

#include "gpu_worker/cuda/base_feed.hpp"

namespace millrace::cuda {

const std::byte* BaseFeed::fetch(std::span<const std::byte> bases) {
    if (bases.empty()) return nullptr;
    if (used_bytes_ == 0) copies_.follow(summed_[current_]);
    std::byte* place = buffers_[current_].data() + used_bytes_;
    copies_.upload(place, bases.data(), bases.size());
    used_bytes_ += bases.size();
    return place;
}

void BaseFeed::hand_over(const Stream& compute) const {
    if (used_bytes_ == 0) return;
    copies_.record(filled_);
    compute.follow(filled_);
}

void BaseFeed::release(const Stream& compute) {
    if (used_bytes_ == 0) return;
    compute.record(summed_[current_]);
    forget();
}

}  // namespace millrace::cuda

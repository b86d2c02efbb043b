#include "gpu_worker/cuda/base_feed.hpp"

namespace millrace::cuda {

const std::byte* BaseFeed::fetch(const Stream& compute, std::span<const std::byte> chunk) {
    current_ ^= 1;
    copies_.follow(summed_[current_]);
    copies_.upload(buffers_[current_].data(), chunk.data(), chunk.size());
    copies_.record(filled_);
    compute.follow(filled_);
    return buffers_[current_].data();
}

void BaseFeed::release(const Stream& compute) { compute.record(summed_[current_]); }

}  // namespace millrace::cuda

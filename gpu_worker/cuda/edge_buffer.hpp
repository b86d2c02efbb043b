#pragma once

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"

namespace millrace::cuda {

/// Room for the sums that teams leave at the edges of their slices. Each level of merging reads one such buffer and
/// writes another.
class EdgeBuffer {
public:
    EdgeBuffer(Arena& arena, std::uint32_t count, std::uint64_t sum_bytes)
        : buckets_(arena.plan<std::uint32_t>(count)), sums_(arena.plan<std::byte>(sum_bytes)) {}

    [[nodiscard]] Edges edges() const { return {buckets_.data(), sums_.data()}; }

private:
    DeviceArray<std::uint32_t> buckets_;
    DeviceArray<std::byte> sums_;
};

}  // namespace millrace::cuda

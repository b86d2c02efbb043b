#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/kernels/list_kernels.hpp"
#include "gpu_worker/cuda/tuning.hpp"

namespace millrace::cuda {

/// Affine points in a key's file.
struct HostPoints {
    const GroupKernels& group;
    std::span<const std::byte> bytes;
    /// The scalar that the first point goes with. Earlier scalars have bases at infinity.
    std::uint64_t first_scalar = 0;
    /// As `ProvingKey::done_with`.
    std::function<void(std::span<const std::byte>)> done_with = [](std::span<const std::byte>) {};

    /// The bytes of those points that go with the scalars from `begin` to `end`.
    [[nodiscard]] std::span<const std::byte> range(std::uint64_t begin, std::uint64_t end) const;
};

/// Which scalars have a base on the device. Sets of bases that are at infinity together, as B1 and B2 are, share one.
class BaseIndex {
public:
    /// Keeps every base.
    BaseIndex(std::uint64_t scalars, const Tuning& tuning);
    /// Drops the bases that are at infinity in all of the sets, if there are enough of them.
    BaseIndex(Arena& arena, std::uint64_t scalars, std::initializer_list<HostPoints> sets, const Tuning& tuning);

    void upload(const Stream& stream) const;

    [[nodiscard]] std::uint64_t scalars() const { return scalars_; }
    [[nodiscard]] bool drops() const { return !words_.empty(); }
    [[nodiscard]] bool keeps(std::uint64_t scalar) const {
        return !drops() || (words_[scalar / 32].mask >> scalar % 32 & 1) != 0;
    }

    /// How many bases are kept before a scalar that begins a chunk, or before the end.
    [[nodiscard]] std::uint64_t kept_before(std::uint64_t scalar) const;
    /// The device's table from a chunk's first scalar on. Only if it `drops`.
    [[nodiscard]] const KeptBases* table(std::uint64_t scalar) const { return device_words_.data() + scalar / 32; }

private:
    std::uint64_t scalars_;
    std::uint64_t chunk_points_;
    std::vector<KeptBases> words_;
    /// One for each chunk, and the total.
    std::vector<std::uint64_t> chunk_starts_;
    DeviceArray<KeptBases> device_words_;
};

/// The bases of one MSM, resident on the device.
class DeviceBases {
public:
    /// `index` must outlive it.
    DeviceBases(Arena& arena, const GroupKernels& group, const BaseIndex& index);

    void upload(const Stream& stream, const HostPoints& points, const Tuning& tuning) const;

    [[nodiscard]] const GroupKernels& group() const { return group_; }
    [[nodiscard]] const BaseIndex& index() const { return index_; }

    /// The kept bases of the chunk that begins at this scalar.
    [[nodiscard]] const std::byte* chunk(std::uint64_t scalar) const {
        return points_.data() + index_.kept_before(scalar) * group_.affine_bytes;
    }

private:
    const GroupKernels& group_;
    const BaseIndex& index_;
    DeviceArray<std::byte> points_;
};

}  // namespace millrace::cuda

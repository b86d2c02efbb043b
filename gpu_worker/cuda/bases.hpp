#pragma once

#include <functional>
#include <initializer_list>
#include <vector>

#include "common/formats/wire_set.hpp"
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

    /// If set, only these scalars have a point, and none is at infinity. It counts from `first_scalar`.
    const WireSet* finite = nullptr;

    /// The bytes of those points that go with the scalars from `begin` to `end`.
    [[nodiscard]] std::span<const std::byte> range(std::uint64_t begin, std::uint64_t end) const;
};

/// The scalars whose bases are worth storing.
struct KeptScalars {
    /// Drops those whose bases are at infinity in all of the sets, if there are enough of them.
    KeptScalars(std::uint64_t scalars, std::initializer_list<HostPoints> sets, const Tuning& tuning);

    std::uint64_t count = 0;
    /// A bit for each scalar. Empty if all are kept.
    std::vector<std::uint32_t> masks;
};

/// Which scalars have a stored base. Sets of bases that are at infinity together, as B1 and B2 are, share one.
class BaseIndex {
public:
    /// Keeps every base.
    BaseIndex(std::uint64_t scalars, const Tuning& tuning);
    /// Only the counts are known until `upload`.
    BaseIndex(Arena& arena, std::uint64_t scalars, std::uint64_t kept, const Tuning& tuning);

    void upload(const Stream& stream, KeptScalars kept);

    [[nodiscard]] std::uint64_t scalars() const { return scalars_; }
    [[nodiscard]] std::uint64_t kept() const { return kept_; }
    [[nodiscard]] bool drops() const { return kept_ < scalars_; }
    [[nodiscard]] bool keeps(std::uint64_t scalar) const {
        return !drops() || (masks_[scalar / 32] >> scalar % 32 & 1) != 0;
    }

    /// How many bases are kept before a scalar that begins a chunk, or before the end.
    [[nodiscard]] std::uint64_t kept_before(std::uint64_t scalar) const;
    /// The device's table from a chunk's first scalar on. Only if it `drops`.
    [[nodiscard]] const KeptBases* table(std::uint64_t scalar) const { return table_.data() + scalar / 32; }

private:
    std::uint64_t scalars_;
    std::uint64_t kept_;
    std::uint64_t chunk_points_;
    std::vector<std::uint32_t> masks_;
    /// One for each chunk, and the total.
    std::vector<std::uint64_t> chunk_starts_;
    DeviceArray<KeptBases> table_;
};

struct BaseStorage {
    bool streamed = false;
    /// 1 if they are streamed.
    std::uint32_t multiples = 1;
    std::uint32_t piece_bits = 0;
    /// How many of the first streamed bases are on the device all the same.
    std::uint64_t kept_points = 0;
};

/// The kept bases of one MSM, one after another: on the device, or in host memory for a `BaseFeed`.
class DeviceBases {
public:
    /// `index` must outlive it.
    DeviceBases(Arena& arena, const GroupKernels& group, const BaseIndex& index, const BaseStorage& storage = {},
                const Tuning& tuning = {});

    /// Only if they are not streamed.
    void upload(const Stream& stream, const HostPoints& points, const Tuning& tuning) const;
    /// Writes `bytes()`, which are the same under every plan.
    void gather(const HostPoints& points, std::span<std::byte> copy, const Tuning& tuning) const;
    /// `copy` has been gathered, and must outlive this. Its first points go to the device, if they are kept.
    void stream_from(const Stream& stream, std::span<const std::byte> copy);

    [[nodiscard]] const GroupKernels& group() const { return group_; }
    [[nodiscard]] const BaseIndex& index() const { return index_; }
    [[nodiscard]] bool is_streamed() const { return storage_.streamed; }
    [[nodiscard]] std::uint32_t multiples() const { return storage_.multiples; }
    /// Without the multiples.
    [[nodiscard]] std::uint64_t bytes() const { return index_.kept() * group_.affine_bytes; }

    [[nodiscard]] std::uint64_t streamed_bytes() const {
        return is_streamed() ? bytes() - storage_.kept_points * group_.affine_bytes : 0;
    }
    /// Whether the chunk that ends at this scalar is.
    [[nodiscard]] bool is_on_device(std::uint64_t end) const {
        return !is_streamed() || index_.kept_before(end) <= storage_.kept_points;
    }
    /// The kept bases of the chunk that begins at this scalar.
    [[nodiscard]] const std::byte* chunk(std::uint64_t scalar) const {
        return points_.data() + index_.kept_before(scalar) * multiples() * group_.affine_bytes;
    }
    [[nodiscard]] std::span<const std::byte> host_chunk(std::uint64_t begin, std::uint64_t end) const;

private:
    /// The kept bases of `upload_points` scalars from `begin` on. Returns how many bytes it wrote.
    std::size_t gather_some(const HostPoints& points, std::uint64_t begin, std::byte* output,
                            const Tuning& tuning) const;

    const GroupKernels& group_;
    const BaseIndex& index_;
    BaseStorage storage_;
    DeviceArray<std::byte> points_;
    /// Points on their way to having their multiples computed.
    DeviceArray<std::byte> arrivals_;
    std::span<const std::byte> host_points_;
};

}  // namespace millrace::cuda

#include "gpu_worker/cuda/bases.hpp"

#include <algorithm>
#include <bit>

#include "common/base/check.hpp"

namespace millrace::cuda {
namespace {

bool is_infinity(std::span<const std::byte> point) {
    return std::all_of(point.begin(), point.end(), [](std::byte byte) { return byte == std::byte{0}; });
}

}  // namespace

std::span<const std::byte> HostPoints::range(std::uint64_t begin, std::uint64_t end) const {
    begin = std::max(begin, first_scalar) - first_scalar;
    end = std::max(end, first_scalar) - first_scalar;
    if (finite != nullptr) {
        begin = finite->points_before(begin);
        end = finite->points_before(end);
    }
    return bytes.subspan(begin * group.affine_bytes, (end - begin) * group.affine_bytes);
}

KeptScalars::KeptScalars(std::uint64_t scalars, std::initializer_list<HostPoints> sets, const Tuning& tuning)
    : masks(ceil_divide<std::uint64_t>(scalars, 32)) {
    for (const HostPoints& set : sets) {
        const bool must_read = set.finite == nullptr;
        for (std::uint64_t begin = set.first_scalar; begin < scalars; begin += tuning.upload_points) {
            const std::uint64_t end = std::min(begin + tuning.upload_points, scalars);
            for (std::uint64_t i = begin; i < end; ++i) {
                const std::span<const std::byte> point = set.range(i, i + 1);
                if (must_read ? !is_infinity(point) : !point.empty()) masks[i / 32] |= 1U << i % 32;
            }
            if (must_read) set.done_with(set.range(begin, end));
        }
    }
    for (const std::uint32_t mask : masks) count += std::popcount(mask);
    if (100 * (scalars - count) < tuning.drop_percent * scalars) count = scalars;
    if (count == scalars) masks = std::vector<std::uint32_t>();
}

BaseIndex::BaseIndex(std::uint64_t scalars, const Tuning& tuning)
    : scalars_(scalars), kept_(scalars), chunk_points_(tuning.chunk_points) {
    MILLRACE_CHECK(chunk_points_ > 0 && chunk_points_ % 32 == 0);
}

BaseIndex::BaseIndex(Arena& arena, std::uint64_t scalars, std::uint64_t kept, const Tuning& tuning)
    : BaseIndex(scalars, tuning) {
    kept_ = kept;
    if (drops()) table_ = arena.plan<KeptBases>(ceil_divide<std::uint64_t>(scalars, 32));
}

void BaseIndex::upload(const Stream& stream, KeptScalars kept) {
    MILLRACE_CHECK(kept.count == kept_);
    if (!drops()) return;
    masks_ = std::move(kept.masks);
    std::vector<KeptBases> table(masks_.size());
    std::uint64_t before = 0;
    for (std::size_t i = 0; i < table.size(); ++i) {
        if (32 * i % chunk_points_ == 0) chunk_starts_.push_back(before);
        table[i] = {masks_[i], static_cast<std::uint32_t>(before - chunk_starts_.back())};
        before += std::popcount(masks_[i]);
    }
    chunk_starts_.push_back(before);
    stream.await_upload<KeptBases>(table_.data(), table);
}

std::uint64_t BaseIndex::kept_before(std::uint64_t scalar) const {
    return drops() ? chunk_starts_[ceil_divide(scalar, chunk_points_)] : scalar;
}

DeviceBases::DeviceBases(Arena& arena, const GroupKernels& group, const BaseIndex& index, const BaseStorage& storage,
                         const Tuning& tuning)
    : group_(group), index_(index), storage_(storage) {
    points_ = arena.plan<std::byte>((bytes() - streamed_bytes()) * multiples());
    if (multiples() > 1)
        arrivals_ = arena.plan<std::byte>(std::min(bytes(), tuning.upload_points * group.affine_bytes));
}

std::size_t DeviceBases::gather_some(const HostPoints& points, std::uint64_t begin, std::byte* output,
                                     const Tuning& tuning) const {
    MILLRACE_CHECK(points.bytes.size() == points.range(0, index_.scalars()).size());
    const std::uint64_t end = std::min(begin + tuning.upload_points, index_.scalars());
    std::byte* next = output;
    for (std::uint64_t i = begin; i < end; ++i) {
        if (!index_.keeps(i)) continue;
        const std::span<const std::byte> point = points.range(i, i + 1);
        next = point.empty() ? std::fill_n(next, group_.affine_bytes, std::byte{0})
                             : std::copy(point.begin(), point.end(), next);
    }
    points.done_with(points.range(begin, end));
    return next - output;
}

void DeviceBases::gather(const HostPoints& points, std::span<std::byte> copy, const Tuning& tuning) const {
    MILLRACE_CHECK(copy.size() == bytes());
    std::byte* next = copy.data();
    for (std::uint64_t begin = 0; begin < index_.scalars(); begin += tuning.upload_points) {
        next += gather_some(points, begin, next, tuning);
    }
}

void DeviceBases::upload(const Stream& stream, const HostPoints& points, const Tuning& tuning) const {
    std::byte* destination = points_.data();
    std::vector<std::byte> gathered(std::min(bytes(), tuning.upload_points * group_.affine_bytes));
    for (std::uint64_t begin = 0; begin < index_.scalars(); begin += tuning.upload_points) {
        const std::size_t size = gather_some(points, begin, gathered.data(), tuning);
        if (size == 0) continue;
        stream.await_upload<std::byte>(multiples() > 1 ? arrivals_.data() : destination, {gathered.data(), size});
        if (multiples() > 1) {
            const auto count = static_cast<std::uint32_t>(size / group_.affine_bytes);
            stream.launch(group_.precompute, {dim3(ceil_divide(count, group_block_threads)), group_block_threads},
                          {arrivals_.data(), count, multiples(), storage_.piece_bits, destination});
        }
        destination += size * multiples();
    }
    stream.await();
}

void DeviceBases::stream_from(const Stream& stream, std::span<const std::byte> copy) {
    host_points_ = copy;
    stream.await_upload(points_.data(), copy.first(bytes() - streamed_bytes()));
}

std::span<const std::byte> DeviceBases::host_chunk(std::uint64_t begin, std::uint64_t end) const {
    const std::uint64_t first = index_.kept_before(begin);
    return host_points_.subspan(first * group_.affine_bytes, (index_.kept_before(end) - first) * group_.affine_bytes);
}

}  // namespace millrace::cuda

#include "gpu_worker/cuda/bases.hpp"

#include <algorithm>
#include <bit>

#include "common/algebra/check.hpp"

namespace millrace::cuda {
namespace {

bool is_infinity(std::span<const std::byte> point) {
    return std::all_of(point.begin(), point.end(), [](std::byte byte) { return byte == std::byte{0}; });
}

}  // namespace

std::span<const std::byte> HostPoints::range(std::uint64_t begin, std::uint64_t end) const {
    begin = std::max(begin, first_scalar) - first_scalar;
    end = std::max(end, first_scalar) - first_scalar;
    return bytes.subspan(begin * group.affine_bytes, (end - begin) * group.affine_bytes);
}

BaseIndex::BaseIndex(std::uint64_t scalars, const Tuning& tuning)
    : scalars_(scalars), chunk_points_(tuning.chunk_points) {
    MILLRACE_CHECK(chunk_points_ > 0 && chunk_points_ % 32 == 0);
}

BaseIndex::BaseIndex(Arena& arena, std::uint64_t scalars, std::initializer_list<HostPoints> sets, const Tuning& tuning)
    : BaseIndex(scalars, tuning) {
    std::vector<KeptBases> words(ceil_divide<std::uint64_t>(scalars, 32));
    for (const HostPoints& set : sets) {
        for (std::uint64_t begin = set.first_scalar; begin < scalars; begin += tuning.upload_points) {
            const std::uint64_t end = std::min(begin + tuning.upload_points, scalars);
            for (std::uint64_t i = begin; i < end; ++i) {
                if (!is_infinity(set.range(i, i + 1))) words[i / 32].mask |= 1U << i % 32;
            }
            set.done_with(set.range(begin, end));
        }
    }

    std::uint64_t kept = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (32 * i % chunk_points_ == 0) chunk_starts_.push_back(kept);
        words[i].before = kept - chunk_starts_.back();
        kept += std::popcount(words[i].mask);
    }
    chunk_starts_.push_back(kept);

    if (100 * (scalars - kept) < tuning.drop_percent * scalars) return;
    words_ = std::move(words);
    device_words_ = arena.plan<KeptBases>(words_.size());
}

void BaseIndex::upload(const Stream& stream) const {
    if (drops()) stream.await_upload<KeptBases>(device_words_.data(), words_);
}

std::uint64_t BaseIndex::kept_before(std::uint64_t scalar) const {
    return drops() ? chunk_starts_[ceil_divide(scalar, chunk_points_)] : scalar;
}

DeviceBases::DeviceBases(Arena& arena, const GroupKernels& group, const BaseIndex& index)
    : group_(group),
      index_(index),
      points_(arena.plan<std::byte>(index.kept_before(index.scalars()) * group.affine_bytes)) {}

void DeviceBases::upload(const Stream& stream, const HostPoints& points, const Tuning& tuning) const {
    MILLRACE_CHECK(points.bytes.size() == (index_.scalars() - points.first_scalar) * group_.affine_bytes);
    std::byte* destination = points_.data();
    std::vector<std::byte> gathered;
    for (std::uint64_t begin = 0; begin < index_.scalars(); begin += tuning.upload_points) {
        const std::uint64_t end = std::min(begin + tuning.upload_points, index_.scalars());
        gathered.clear();
        for (std::uint64_t i = begin; i < end; ++i) {
            if (!index_.keeps(i)) continue;
            const std::span<const std::byte> point = points.range(i, i + 1);
            gathered.insert(gathered.end(), point.begin(), point.end());
            if (point.empty()) gathered.resize(gathered.size() + group_.affine_bytes);
        }
        points.done_with(points.range(begin, end));
        stream.await_upload<std::byte>(destination, gathered);
        destination += gathered.size();
    }
}

}  // namespace millrace::cuda

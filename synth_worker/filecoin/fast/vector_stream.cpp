#include "synth_worker/filecoin/fast/vector_stream.hpp"

#include <algorithm>

namespace millrace::filecoin {
namespace {

std::size_t count_markers(std::span<const std::int8_t> bytes) {
    using Bytes16 = std::int8_t __attribute__((vector_size(16)));
    // A lane counts up to 127.
    constexpr std::size_t chunk = 64 * sizeof(Bytes16);
    std::size_t count = 0;
    for (; bytes.size() >= chunk; bytes = bytes.subspan(chunk)) {
        Bytes16 counts{};
#pragma GCC unroll 8
        for (std::size_t i = 0; i < chunk; i += sizeof(Bytes16)) {
            Bytes16 some;
            std::memcpy(&some, &bytes[i], sizeof(some));
            counts -= some == wide_marker;
        }
        for (std::size_t lane = 0; lane < sizeof(Bytes16); ++lane) count += counts[lane];
    }
    return count + std::count(bytes.begin(), bytes.end(), wide_marker);
}

}  // namespace

VectorStream::VectorStream(BlockJoiner* joiner, VectorId vector, std::uint64_t first)
    : joiner_(joiner),
      vector_(vector),
      first_(first),
      next_block_((first / block_elements + 1) * block_elements),
      buffers_(std::make_unique_for_overwrite<Buffers>()),
      next_byte_(buffers_->bytes),
      next_wide_(buffers_->wide) {}

void VectorStream::pass_on(bool even_unfinished) {
    std::span<const std::int8_t> bytes(buffers_->bytes, next_byte_);
    std::span<const Scalar> wide(buffers_->wide, next_wide_);
    MILLRACE_CHECK(bytes.size() + 64 <= std::size(buffers_->bytes) && wide.size() <= std::size(buffers_->wide));
    while (first_ + bytes.size() >= next_block_ || (even_unfinished && !bytes.empty())) {
        const auto run = bytes.first(std::min<std::uint64_t>(bytes.size(), next_block_ - first_));
        const std::size_t markers = count_markers(run);
        if (joiner_ != nullptr) joiner_->put(vector_, first_, run, wide.first(markers));
        bytes = bytes.subspan(run.size());
        wide = wide.subspan(markers);
        passed_wide_ += markers;
        first_ += run.size();
        if (first_ == next_block_) next_block_ += block_elements;
    }
    std::memmove(buffers_->bytes, bytes.data(), bytes.size());
    std::memmove(buffers_->wide, wide.data(), wide.size_bytes());
    next_byte_ = buffers_->bytes + bytes.size();
    next_wide_ = buffers_->wide + wide.size();
}

}  // namespace millrace::filecoin

#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace millrace {

/// A lease's segments, as a writer gets them. Each is aligned to 16 bytes and has at least `min_segment_bytes`.
struct WritableSegments {
    using Open = std::function<std::span<std::byte>(std::size_t index)>;

    /// `open` is called when a segment is first needed: in order, one call at a time, on any thread. It may throw.
    WritableSegments(std::size_t count, Open open) : count(count), open(std::move(open)) {}

    WritableSegments(std::vector<std::span<std::byte>> mapped)
        : count(mapped.size()), open([mapped = std::move(mapped)](std::size_t index) { return mapped[index]; }) {}

    std::size_t count;
    Open open;
};

}  // namespace millrace

#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/os/descriptor.hpp"

namespace millrace {

/// Host memory with part of a key in it. It starts on a page and is mapped writable to the end of its last page, so
/// that it can be pinned. Only its filler writes to it.
struct SharedCopy {
    std::span<std::byte> bytes;
    /// Keeps `bytes` mapped.
    std::shared_ptr<void> owner;
};

using FillCopy = std::function<void(std::span<std::byte>)>;

/// Returns `size_bytes` (not 0) on NUMA node `node` (-1 for any), filled. Whoever asks for the same part, node and size
/// of a key must mean the same contents, because `fill` is not called if another process has done it. Blocks while one
/// is doing so. Throws Fault::memory if the host has no room, and whatever `fill` throws.
using SharedCopySource =
    std::function<SharedCopy(std::uint32_t part, int node, std::uint64_t size_bytes, const FillCopy& fill)>;

/// A SharedCopySource for a process that shares with nobody.
SharedCopy private_copy(std::uint32_t part, int node, std::uint64_t size_bytes, const FillCopy& fill);

/// A memory file for a copy, with no pages yet.
Descriptor create_copy_file(std::uint64_t size_bytes);
SharedCopy map_copy(Descriptor file, std::uint64_t size_bytes);
/// Maps the file, allocates its pages on `node` as far as the node has room, and fills it.
SharedCopy fill_copy(const Descriptor& file, int node, std::uint64_t size_bytes, const FillCopy& fill);

}  // namespace millrace

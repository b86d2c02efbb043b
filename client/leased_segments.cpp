#include "client/leased_segments.hpp"

#include <sys/mman.h>

#include "common/os/binding.hpp"

namespace millrace::client {

WritableSegments LeasedSegments::writable() {
    return {files_.size(), [this](std::size_t index) { return map(index); }};
}

void LeasedSegments::close() {
    mapped_.clear();
    files_.clear();
}

std::span<std::byte> LeasedSegments::map(std::size_t index) {
    SharedMemory memory(files_[index].duplicate(), SharedMemory::Access::read_write);
    const std::span<std::byte> bytes = memory.writable_bytes();
    // A child that the caller forks must not be left with a segment that goes on to another job.
    ::madvise(bytes.data(), bytes.size(), MADV_DONTFORK);
    if (node_ != protocol::any_node) prefer_node(bytes, node_);
    memory.allocate_huge_if_offered();
    mapped_.push_back(std::move(memory));
    files_[index].reset();
    return bytes;
}

}  // namespace millrace::client

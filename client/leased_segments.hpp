#pragma once

#include "common/os/shared_memory.hpp"
#include "common/protocol/types.hpp"
#include "common/segment/writable_segments.hpp"

namespace millrace::client {

/// A lease's segments, each mapped when it is first written. Destroy or `close` this before committing the lease.
class LeasedSegments {
public:
    LeasedSegments(std::vector<Descriptor> files, protocol::NodeId node) : files_(std::move(files)), node_(node) {}
    LeasedSegments(const LeasedSegments&) = delete;
    LeasedSegments& operator=(const LeasedSegments&) = delete;

    /// The result borrows this object.
    WritableSegments writable();
    void close();

private:
    std::span<std::byte> map(std::size_t index);

    std::vector<Descriptor> files_;
    protocol::NodeId node_;
    std::vector<SharedMemory> mapped_;
};

}  // namespace millrace::client

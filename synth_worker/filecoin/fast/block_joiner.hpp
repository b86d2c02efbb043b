#pragma once

#include <map>
#include <mutex>

#include "common/segment/partition_writer.hpp"

namespace millrace::filecoin {

/// Passes packed runs of values to a writer. Where two threads' parts of a vector meet inside a block, it keeps their
/// runs until the block is whole.
class BlockJoiner {
public:
    BlockJoiner(PartitionWriter& writer, const PartitionShape& shape) : writer_(writer), shape_(shape) {}

    /// The run starts at element `first`, and lies within one block. Thread-safe.
    void put(VectorId vector, std::uint64_t first, std::span<const std::int8_t> bytes, std::span<const Scalar> wide);

private:
    struct Run {
        std::vector<std::int8_t> bytes;
        std::vector<Scalar> wide;
    };

    struct Unfinished {
        /// Keyed by the index of each run's first element.
        std::map<std::uint64_t, Run> runs;
        std::size_t count = 0;
    };

    PartitionWriter& writer_;
    PartitionShape shape_;
    std::mutex mutex_;
    std::map<std::pair<VectorId, std::uint64_t>, Unfinished> unfinished_;
};

}  // namespace millrace::filecoin

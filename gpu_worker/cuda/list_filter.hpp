#pragma once

#include <span>
#include "gpu_worker/cuda/kernels/list_kernels.hpp"
#include "gpu_worker/cuda/sorter.hpp"

namespace millrace::cuda {

/// Copies from a sorted list the entries whose bases a set has kept.
class ListFilter {
public:
    /// Makes room for so many `outputs` at once, each of that many entries.
    ListFilter(Arena& arena, const Device& device, unsigned outputs, std::uint64_t entries);

    /// Fills an output for each table, which is in device memory.
    void filter(const Stream& stream, const BoundedList& input, std::span<const KeptBases* const> tables,
                std::uint32_t multiples) const;
    [[nodiscard]] BucketList output(std::size_t index) const {
        return {outputs_.at(index).entries.data(), outputs_[index].counts.data()};
    }

private:
    struct Output {
        /// The list's size, then a count for each warp.
        DeviceArray<std::uint32_t> counts;
        DeviceArray<Entry> entries;
    };

    std::uint32_t full_grid_;
    std::vector<Output> outputs_;
};

}  // namespace millrace::cuda

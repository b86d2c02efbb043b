#include "gpu_worker/cuda/list_filter.hpp"

#include <algorithm>
#include "common/base/check.hpp"
#include "gpu_worker/cuda/group_launch.hpp"

namespace millrace::cuda {

ListFilter::ListFilter(Arena& arena, const Device& device, unsigned outputs, std::uint64_t entries)
    : full_grid_(full_grid(device)) {
    MILLRACE_CHECK(outputs <= max_sets);
    while (outputs_.size() < outputs)
        outputs_.push_back({arena.plan<std::uint32_t>(1 + full_grid_ * block_warps), arena.plan<Entry>(entries)});
}

void ListFilter::filter(const Stream& stream, const BoundedList& input, std::span<const KeptBases* const> tables,
                        std::uint32_t multiples) const {
    if (tables.empty()) return;
    FilterArguments arguments{input.list, multiples, {}};
    for (std::size_t index = 0; index < tables.size(); ++index)
        arguments.targets[index] = {tables[index], output(index).size + 1, output(index)};
    const LaunchShape shape{dim3(std::min(ceil_divide(input.max_size, 4 * block_threads), full_grid_), tables.size())};
    stream.launch(list_kernels().count_kept, shape, arguments);
    stream.launch(list_kernels().copy_kept, shape, arguments);
}

}  // namespace millrace::cuda

#pragma once

#include <span>

#include "common/segment/partition_shape.hpp"
#include "common/segment/partition_view.hpp"

namespace millrace {

/// Indexes the partition in a lease's segments, given whole and in order; any past the used ones are ignored.
/// Trusts nothing in them: another tag, a bound that is broken, or a block that is missing or repeated is a
/// `Fault::system`.
PartitionView read_partition(std::span<const std::span<const std::byte>> segments, const SegmentTag& tag);

}  // namespace millrace

#pragma once

#include "common/filecoin/partition.hpp"

namespace millrace::filecoin {

/// Verifies a partition as a vanilla proof, on all threads, and fills in the nodes along its paths. If it passes, the
/// circuit is satisfied for the inputs that the chain derives.
///
/// Its lists must have the shape's lengths, and its values must be reduced. Anything else that is wrong is a
/// `Fault::input` that names the sector or the partition. `sources` name the files: one for each sector of a PoSt, or
/// one for everything.
void verify_vanilla(Partition& partition, std::span<const std::string> sources);

}  // namespace millrace::filecoin

#pragma once

#include "common/filecoin/partition.hpp"
#include "common/filecoin/requests/request.hpp"

namespace millrace::filecoin {

/// Reads the output of SealCommit1: its JSON, bare or in the envelope that Curio and lotus-bench put around it. The
/// partitions have their shape's lengths and reduced values. Any other payload, or one that is not what `request` asks
/// for, is a `Fault::input`.
std::vector<Partition> read_c1_payload(const Payload& payload, const std::optional<Request>& request);

}  // namespace millrace::filecoin

#pragma once

#include "client/client.hpp"
#include "common/filecoin/partition_file.hpp"

namespace millrace::client {

/// What `submit` takes for one of Filecoin's circuits: a file for each partition, with only its own part of the
/// payloads. Link millrace_filecoin.
inline std::vector<Input> filecoin_inputs(const std::vector<filecoin::Partition>& partitions) {
    std::vector<Input> inputs;
    inputs.reserve(partitions.size());
    for (const filecoin::Partition& partition : partitions) {
        inputs.push_back(
            {protocol::share(write_partition_file(partition)),
             fmt::format("partition {} of the {}", partition.index, kind_name(partition.type.shape.kind))});
    }
    return inputs;
}

}  // namespace millrace::client

#pragma once

#include <cstdint>

namespace millrace {

/// Where a job came from, which decides where its inputs are and what outlasts a restart.
enum class JobOrigin : std::uint8_t {
    submitted,  ///< A client gave its inputs, and they are stored.
    in_memory,  ///< A client gave its inputs, but they never reach a disk, so the job ends with its client.
    producer,   ///< Its client writes the segments, which are then the only copy.
    claim,      ///< It stands for one partition of a farm's job, and is in no store of this host's.
    sample,     ///< It tries a circuit that is being added, and is in no store.
};

}  // namespace millrace

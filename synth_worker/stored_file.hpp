#pragma once

#include <optional>

#include "common/base/error.hpp"
#include "common/os/checksum.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace::synth_worker {

/// Throws if a circuit's file no longer matches its checksum. A private cluster has no checksums.
inline void check_stored_file(const MappedFile& file, std::optional<std::uint64_t> checksum) {
    if (checksum && checksum_of(file) != checksum)
        fail(Fault::system, "the cluster's copy of {} was damaged on disk. Add the circuit again", file.name());
}

}  // namespace millrace::synth_worker

#pragma once

#include <functional>

#include "common/filecoin/partition.hpp"
#include "common/os/descriptor.hpp"
#include "common/protocol/types.hpp"

namespace millrace::cli {

/// The files of a request for one of Filecoin's proofs.
struct FilecoinFiles {
    std::vector<std::string> payloads;
    std::optional<std::string> request;
};

struct FilecoinJob {
    /// At least one, each verified as a vanilla proof.
    std::vector<filecoin::Partition> partitions;
    /// The request's.
    std::optional<protocol::Priority> priority;

    [[nodiscard]] const filecoin::Shape& shape() const { return partitions.front().type.shape; }

    /// Opens one file at a time, and shows each to `on_open`, which may be empty. With a `circuit`, a job for another
    /// is refused.
    static FilecoinJob read(const FilecoinFiles& files, const std::optional<filecoin::Shape>& circuit,
                            const std::function<void(const Descriptor&)>& on_open = nullptr);
};

}  // namespace millrace::cli

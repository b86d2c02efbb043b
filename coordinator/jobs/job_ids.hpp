#pragma once

#include <string>
#include "common/protocol/types.hpp"

namespace millrace::coordinator {

/// The ids that users see for the jobs of one store.
class JobIds {
public:
    explicit JobIds(std::uint64_t identity) : identity_(identity) {}

    [[nodiscard]] std::string public_id(protocol::JobId id) const { return protocol::public_job_id(identity_, id); }
    [[nodiscard]] bool could_be_ours(const std::string& public_id) const;
    /// Throws, saying why, unless this store could have given that id.
    [[nodiscard]] protocol::JobId id_of(const std::string& public_id) const;

private:
    std::uint64_t identity_;
};

/// The failure for an unknown job. Another user's job is reported just as an expired one is.
protocol::Failure no_such_job(const std::string& public_id, std::uint64_t result_lifetime_ms);

}  // namespace millrace::coordinator

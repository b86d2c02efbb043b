#pragma once

#include <map>

#include "common/config/config.hpp"

namespace millrace {

/// The configuration's `limits`, by user.
class Limits {
public:
    /// Throws `Fault::input` if the host has no such user as one that is named.
    explicit Limits(const Config& config = {});

    [[nodiscard]] UserLimits of(protocol::UserId user) const;

    /// The priority of a user's job. A circuit's default is lowered to the user's limit, and a wish above it is
    /// refused.
    [[nodiscard]] protocol::Priority priority_for(protocol::UserId user, std::optional<protocol::Priority> wish,
                                                  protocol::Priority usual) const;

private:
    UserLimits default_;
    std::map<protocol::UserId, UserLimits> own_;
};

}  // namespace millrace

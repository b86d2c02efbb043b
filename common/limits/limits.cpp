#include "common/limits/limits.hpp"

#include "common/http_settings/tokens.hpp"
#include "common/os/accounts.hpp"

namespace millrace {

Limits::Limits(const Config& config) {
    for (const auto& [whose, limits] : config.limits) {
        const std::string name = whose.substr(whose.find(' ') + 1);
        if (whose == "default") {
            default_ = limits;
        } else {
            own_[whose.starts_with("token ") ? http::user_of_token(name) : user_named(name)] = limits;
        }
    }
}

UserLimits Limits::of(protocol::UserId user) const {
    const auto found = own_.find(user);
    UserLimits limits = found != own_.end() ? found->second : default_;
    if (!limits.priority) limits.priority = default_.priority;
    if (!limits.queued_partitions) limits.queued_partitions = default_.queued_partitions;
    return limits;
}

protocol::Priority Limits::priority_for(protocol::UserId user, std::optional<protocol::Priority> wish,
                                        protocol::Priority usual) const {
    const protocol::Priority highest = of(user).priority.value_or(protocol::Priority::critical);
    if (wish > highest) {
        protocol::refuse(Fault::job, protocol::Reason::forbidden, "the cluster's limits allow you no priority above {}",
                         protocol::priority_names.at(static_cast<std::size_t>(highest)));
    }
    return wish.value_or(std::min(usual, highest));
}

}  // namespace millrace

#pragma once

#include "coordinator/requests/call.hpp"

namespace millrace::coordinator {

/// Decides who may make which request. `JobService` checks who owns a job.
class Rights {
public:
    /// The group's name may be empty. Throws if there is no such group.
    explicit Rights(std::string admin_group);

    /// Says whom a request on this connection is from.
    [[nodiscard]] Call identify(const std::shared_ptr<Connection>& connection) const;
    /// Throws unless the caller may make this kind of request.
    void check(const protocol::Request& request, const Call& call) const;
    /// The gateway may load only Filecoin's keys, which does no more than a job for one would.
    static void check_may_preload(const protocol::CircuitStatus& circuit, const Call& call);
    /// An eviction delays other users' jobs, so the gateway's user must also be one who could run `circuit evict`.
    void check_may_evict(const protocol::CircuitStatus& circuit, const Call& call) const;

    static void serve(const protocol::AsGateway& request, const Call& call);

private:
    std::string admin_group_name_;
    std::optional<gid_t> admin_group_;
};

}  // namespace millrace::coordinator

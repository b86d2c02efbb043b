#include "coordinator/gateway_rights.hpp"

#include <unistd.h>

#include "common/os/accounts.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

template <class... Kinds>
bool is_one_of(const Request& request) {
    return (std::holds_alternative<Kinds>(request) || ...);
}

void check_is_filecoins(const CircuitStatus& circuit) {
    if (!circuit.filecoin.empty()) return;
    refuse(Fault::job, Reason::forbidden,
           "the gateway loads and evicts only Filecoin's keys. For '{}', use `millrace circuit`", circuit.name);
}

}  // namespace

void check_gateway_may(const AsGateway& gateway, const Request& request) {
    if (is_one_of<AskStatus, DescribeCircuit>(request)) return;
    if (gateway.user ? is_one_of<Submit, AwaitJob, AskProgress, Cancel, ListJobs, Preload, Evict>(request)
                     : is_one_of<AskTimeline>(request))
        return;
    refuse(Fault::job, Reason::forbidden, "the gateway may not make this request{}. Use the `millrace` command",
           gateway.user ? "" : " without naming a user");
}

void check_gateway_may_preload(const CircuitStatus& circuit) { check_is_filecoins(circuit); }

void check_gateway_may_evict(UserId user, std::optional<gid_t> admin_group, const CircuitStatus& circuit) {
    check_is_filecoins(circuit);
    const bool is_account = (user & token_user) == 0;
    if (user == 0 || user == ::geteuid() || (is_account && admin_group && user_in_group(user, *admin_group))) return;
    refuse(Fault::job, Reason::forbidden,
           "only root, the cluster's own user and members of its admin_group may evict a key, and not over TCP");
}

}  // namespace millrace::coordinator

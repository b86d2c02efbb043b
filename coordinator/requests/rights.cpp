#include "coordinator/requests/rights.hpp"

#include <unistd.h>
#include "common/os/accounts.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;

template <class... Kinds>
bool is_one_of(const Request& request) {
    return (std::holds_alternative<Kinds>(request) || ...);
}

/// Empty if any client may make the request. One that is not listed here is for administrators.
std::string_view admin_action(const Request& request) {
    if (is_one_of<Submit, Produce, AskLease, Commit, AwaitJob, AskProgress, Cancel, ListJobs, FindCircuit,
                  DescribeCircuit, AskVerifyingKey, AskStatus>(request))
        return "";
    // These two check for the cluster's own user themselves.
    if (is_one_of<Enlist, AsGateway>(request)) return "";
    if (is_one_of<AddCircuit>(request)) return "add a circuit";
    if (is_one_of<RemoveCircuit>(request)) return "remove a circuit";
    if (is_one_of<Preload>(request)) return "preload a circuit";
    if (is_one_of<Optimise>(request)) return "optimise a circuit";
    if (is_one_of<Evict>(request)) return "evict a circuit";
    if (is_one_of<Drain>(request)) return "drain and resume";
    if (is_one_of<Reload>(request)) return "reload the configuration";
    return is_one_of<AskTimeline>(request) ? "see the timeline, which lists everyone's jobs" : "make this request";
}

/// What is not listed here is refused.
void check_gateway_may(const AsGateway& gateway, const Request& request) {
    if (is_one_of<AskStatus, DescribeCircuit, AskVerifyingKey, ListJobs>(request)) return;
    if (gateway.user ? is_one_of<Submit, AwaitJob, AskProgress, Cancel, Preload, Evict>(request)
                     : is_one_of<AskTimeline>(request))
        return;
    refuse(Fault::job, Reason::forbidden, "the gateway may not make this request{}. Use the `millrace` command",
           gateway.user ? "" : " without naming a user");
}

}  // namespace

Rights::Rights(std::string admin_group) : admin_group_name_(std::move(admin_group)) {
    if (!admin_group_name_.empty()) admin_group_ = group_named(admin_group_name_);
}

Call Rights::identify(const std::shared_ptr<Connection>& connection) const {
    if (connection->gateway)
        return {Responder(connection), connection->gateway->user.value_or(token_user), false,
                !connection->gateway->user};
    const uid_t uid = connection->peer().uid;
    const bool is_admin =
        uid == 0 || uid == ::geteuid() || (admin_group_ && peer_in_group(connection->socket(), *admin_group_));
    return {Responder(connection), uid, is_admin, is_admin};
}

void Rights::check(const Request& request, const Call& call) const {
    if (const auto& gateway = call.respond.connection()->gateway) return check_gateway_may(*gateway, request);
    const std::string_view action = admin_action(request);
    if (action.empty() || call.is_admin) return;
    refuse(Fault::job, Reason::forbidden, "only root, the cluster's own user and members of {} may {}",
           admin_group_ ? "the group " + admin_group_name_ : "its admin_group", action);
}

void Rights::check_may_preload(const CircuitStatus& circuit, const Call& call) {
    if (call.is_admin || !circuit.filecoin.empty()) return;
    refuse(Fault::job, Reason::forbidden,
           "the gateway loads and evicts only Filecoin's keys. For '{}', use `millrace circuit`", circuit.name);
}

void Rights::check_may_evict(const CircuitStatus& circuit, const Call& call) const {
    check_may_preload(circuit, call);
    if (call.is_admin || call.user == 0 || call.user == ::geteuid()) return;
    if ((call.user & token_user) == 0 && admin_group_ && user_in_group(call.user, *admin_group_)) return;
    refuse(Fault::job, Reason::forbidden,
           "only root, the cluster's own user and members of its admin_group may evict a key, and not over TCP");
}

void Rights::serve(const AsGateway& request, const Call& call) {
    Connection& connection = *call.respond.connection();
    if (connection.peer().uid != ::geteuid() || connection.has_made_request) {
        call.respond(Failure{Fault::job,
                             "only the cluster's own user may act as its gateway, from a connection's start",
                             Reason::forbidden});
        return connection.close();
    }
    connection.gateway = request;
    connection.must_stay = request.user.has_value();
}

}  // namespace millrace::coordinator

#include "coordinator/gateway_rights.hpp"

namespace millrace::coordinator {

using namespace protocol;

namespace {

template <class... Kinds>
bool is_one_of(const Request& request) {
    return (std::holds_alternative<Kinds>(request) || ...);
}

}  // namespace

void check_gateway_may(const AsGateway& gateway, const Request& request) {
    if (is_one_of<AskStatus, DescribeCircuit>(request)) return;
    if (gateway.user ? is_one_of<Submit, AwaitJob, AskProgress, Cancel, ListJobs>(request)
                     : is_one_of<AskTimeline>(request))
        return;
    refuse(Fault::job, Reason::forbidden, "the gateway may not make this request{}. Use the `millrace` command",
           gateway.user ? "" : " without naming a user");
}

}  // namespace millrace::coordinator

#include "gateway/http/routes.hpp"

#include <algorithm>

#include <poll.h>
#include <unistd.h>
#include "common/base/log.hpp"
#include "common/base/printable.hpp"
#include "common/formats/json_output.hpp"
#include "common/os/accounts.hpp"
#include "common/os/loopback_peer.hpp"
#include "common/status_json/status_json.hpp"
#include "gateway/http/parsers/access.hpp"
#include "status_page.hpp"

namespace millrace::http {
namespace {

constexpr std::chrono::seconds health_patience{5};

/// Anyone may ask, so the answers hold no details.
protocol::Health health_unless_unavailable(const Call& call) {
    const auto status = call.ask<protocol::Status>(protocol::AskStatus{}, health_patience);
    if (status.health.can_prove()) return status.health;
    throw Rejection(status.state != "serving" ? code::draining : code::unavailable,
                    status.health.problems.front().summary);
}

Response health_response(const protocol::Health& health) {
    const auto summary = [](const protocol::Problem& problem) { return problem.summary; };
    return json_response(
        {{"state", "serving"}, {"health", health.name()}, {"problems", array_of(health.problems, summary)}});
}

Response show_health(const Call& call) { return health_response(health_unless_unavailable(call)); }

Response show_readiness(const Call& call) {
    const protocol::Health health = health_unless_unavailable(call);
    if (!health.is_ready())
        reject(code::unavailable, "{} of the declared circuits take no jobs yet", health.awaited_circuits.size());
    return health_response(health);
}

Response list_recent_jobs(const Call& call) {
    constexpr std::uint32_t shown = 15;
    const protocol::ListJobs request{.with_finished = true, .limit = shown};
    Call asking = call;
    asking.oversees = call.may_oversee();
    return json_response(
        {{"jobs", jobs_to_json(asking.ask<protocol::JobList>(request).jobs)}, {"everyones", asking.oversees}});
}

Response show_status(const Call& call) { return json_response(status_to_json(call.status())); }

Response list_circuits(const Call& call) {
    return json_response({{"circuits", circuits_to_json(call.status().circuits)}});
}

Response show_page(const Call&) { return {200, "text/html; charset=utf-8", std::string(status_html)}; }
Response show_script(const Call&) { return {200, "text/javascript; charset=utf-8", std::string(status_js)}; }
Response show_style(const Call&) { return {200, "text/css; charset=utf-8", std::string(status_css)}; }

struct Route {
    std::string_view method;
    /// A * stands for any one segment.
    std::vector<std::string_view> path;
    Audience audience;
    Response (*serve)(const Call&);
    std::vector<std::string_view> parameters;

    [[nodiscard]] bool matches(const Target& target) const {
        return std::equal(path.begin(), path.end(), target.path.begin(), target.path.end(),
                          [](std::string_view own, std::string_view given) { return own == "*" || own == given; });
    }
};

const std::vector<Route>& all_routes() {
    static const std::vector<Route> routes{
        {"POST",
         {"v1", "jobs"},
         Audience::users,
         submit_job,
         {"circuit", "priority", "deadline", "length", "check", "at", "blob", "cells", "blob_proof"}},
        {"GET", {"v1", "jobs"}, Audience::users, list_jobs, {"all", "limit", "before"}},
        {"GET", {"v1", "jobs", "*"}, Audience::users, show_job, {"wait"}},
        {"POST", {"v1", "jobs", "*", "cancel"}, Audience::users, cancel_job},
        {"GET", {"v1", "jobs", "*", "result"}, Audience::users, show_result, {"wait"}},
        {"GET", {"v1", "jobs", "*", "proof"}, Audience::users, show_proof, {"wait"}},
        {"GET", {"v1", "jobs", "*", "public"}, Audience::users, show_publics, {"wait"}},
        {"GET", {"v1", "circuits"}, Audience::users, list_circuits},
        {"GET", {"v1", "circuits", "*", "vkey"}, Audience::users, show_verifying_key},
        {"POST", {"v1", "prove"}, Audience::users, prove_now, {"circuit", "priority", "deadline", "wait"}},
        {"POST", {"v1", "verify"}, Audience::users, verify_proof},
        {"GET", {"v1", "status"}, Audience::monitors, show_status},
        {"GET", {"metrics"}, Audience::monitors, show_metrics},
        {"GET", {"health"}, Audience::anyone, show_health},
        {"GET", {"ready"}, Audience::anyone, show_readiness},
        {"GET", {}, Audience::anyone, show_page},
        {"GET", {"page", "status.js"}, Audience::anyone, show_script},
        {"GET", {"page", "status.css"}, Audience::anyone, show_style},
        {"GET", {"page", "waterfall"}, Audience::monitors, show_waterfall, {"window"}},
        {"GET", {"page", "jobs"}, Audience::monitors, list_recent_jobs},
    };
    return routes;
}

Response dispatch(Service& service, const Request& request, int client) {
    const Target target = parse_target(request.target);
    const std::string method = request.method == "HEAD" ? "GET" : request.method;
    std::string allowed;
    for (const Route& route : all_routes()) {
        if (!route.matches(target)) continue;
        if (route.method != method) {
            allowed.append(allowed.empty() ? "" : ", ").append(route.method == "GET" ? "GET, HEAD" : route.method);
            continue;
        }
        const auto settings = service.settings();
        const bool asks_kernel = !settings->tokens && route.audience != Audience::anyone;
        const protocol::UserId user =
            admit(request, asks_kernel ? loopback_peer(client) : std::nullopt, *settings, route.audience);
        for (const auto& [name, value] : target.query) {
            if (std::find(route.parameters.begin(), route.parameters.end(), name) == route.parameters.end())
                reject(code::bad_request, "this route has no parameter '{}'", name);
        }
        return route.serve({service, *settings, request, target, user, client});
    }
    if (allowed.empty()) reject(code::no_such_route, "there is no such route. Jobs are under /v1/jobs");
    Response response = error_response(code::method_not_allowed, "this route takes " + allowed);
    response.headers.emplace_back("Allow", allowed);
    return response;
}

}  // namespace

bool Call::may_oversee() const {
    if (settings.tokens) return true;
    return user == 0 || user == ::geteuid() || (settings.admin_group && user_in_group(user, *settings.admin_group));
}

protocol::Reply Call::exchange(const protocol::Request& question, Deadline deadline,
                               std::vector<protocol::SharedDescriptor> files, std::string* log) const {
    client::Hooks hooks{.wait = [&](int descriptor, client::Timeout) {
        if (!service.waiter.wait(descriptor, POLLIN, deadline))
            reject(code::unavailable, "the coordinator did not answer in time");
        return true;
    }};
    if (log != nullptr) hooks.on_log = [log](const std::string& text) { *log = text; };
    // A request that names no user may have its descriptor taken back when they are scarce.
    const bool is_users = !oversees && !std::holds_alternative<protocol::AskStatus>(question);
    // The causes of an absence say where the cluster or its database is, which is for monitors alone.
    try {
        return client::Link(service.address, protocol::AsGateway{is_users ? std::optional(user) : std::nullopt})
            .exchange(question, std::move(files), hooks);
    } catch (const client::ClusterAway&) {
        reject(code::unavailable, "the coordinator takes no requests, or stopped before it answered");
    } catch (const protocol::Refusal& refusal) {
        if (refusal.reason() == protocol::Reason::store_away)
            reject(code::unavailable, "the farm's database does not answer. Repeat the request later");
        if (refusal.reason() == protocol::Reason::other_key) throw;
        throw Rejection(code_of({refusal.fault(), refusal.what(), refusal.reason()}), refusal.what());
    }
}

Response answer(Service& service, const Request& request, int client) {
    try {
        return dispatch(service, request, client);
    } catch (const Rejection& rejection) {
        return error_response(rejection.code(), rejection.what());
    } catch (const protocol::Refusal& refusal) {
        return error_response(code::unavailable, refusal.what());
    } catch (const std::exception& error) {
        log_warning("an HTTP request failed: {}", printable(error.what()));
        return error_response(code::internal, "the server failed; its log says why");
    }
}

}  // namespace millrace::http

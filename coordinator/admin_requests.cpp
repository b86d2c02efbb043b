// Requests that change how the cluster runs.
#include <unistd.h>

#include <algorithm>
#include <array>

#include "common/base/log.hpp"
#include "common/http_settings/settings.hpp"
#include "common/os/accounts.hpp"
#include "common/protocol/gateway_link.hpp"
#include "coordinator/coordinator.hpp"

namespace millrace::coordinator {

using namespace scheduler;

namespace {

struct Reloadable {
    std::string_view key;
    void (*copy)(const Config& from, Config& to);
};

template <auto Member>
void copy_member(const Config& from, Config& to) {
    to.*Member = from.*Member;
}

constexpr std::array<Reloadable, 10> reloadable_keys{{
    {"filecoin_params", copy_member<&Config::filecoin_params>},
    {"synthesis_slots", copy_member<&Config::synthesis_slots>},
    {"max_queued_partitions", copy_member<&Config::max_queued_partitions>},
    {"keep_results", copy_member<&Config::keep_results_ms>},
    {"stall_timeout_seconds", copy_member<&Config::stall_timeout_s>},
    {"stop_timeout_seconds", copy_member<&Config::stop_timeout_s>},
    {"http_tokens_file", copy_member<&Config::http_tokens_file>},
    {"http_max_connections", copy_member<&Config::http_max_connections>},
    {"http_timeout_seconds", copy_member<&Config::http_timeout_s>},
    {"http_max_upload", copy_member<&Config::http_max_upload_bytes>},
}};

}  // namespace

bool Coordinator::is_admin(const Connection& connection) const {
    const uid_t uid = connection.peer().uid;
    return !connection.gateway &&
           (uid == 0 || uid == ::geteuid() || (admin_group_ && peer_in_group(connection.socket(), *admin_group_)));
}

void Coordinator::require_admin(const Call& call, std::string_view action) const {
    if (call.is_admin) return;
    refuse(Fault::job, Reason::forbidden, "only root, the cluster's own user and members of {} may {}",
           admin_group_ ? "the group " + config_.admin_group : "its admin_group", action);
}

void Coordinator::serve(const AsGateway& request, const Call& call) {
    Connection& connection = *call.connection;
    if (connection.peer().uid != ::geteuid() || connection.has_made_request) {
        call.respond(Failure{Fault::job,
                             "only the cluster's own user may act as its gateway, from a connection's start",
                             Reason::forbidden});
        return connection.close();
    }
    connection.gateway = request;
    connection.must_stay = request.user.has_value();
}

void Coordinator::serve(const Drain& request, const Call& call) {
    require_admin(call, "drain and resume");
    const char* const verb = request.resume ? "resumed" : "drained";
    if (request.worker_pid) {
        const auto pids = workers_.pids();
        const auto worker = std::find_if(pids.begin(), pids.end(),
                                         [&](const auto& entry) { return entry.second == request.worker_pid; });
        if (worker == pids.end())
            fail(Fault::job, "no worker has pid {}. `millrace status` lists them", *request.worker_pid);
        feed(WorkerDrained{worker->first, !request.resume});
        const std::string device = scheduler_.worker_status(worker->first, std::chrono::steady_clock::now()).device;
        if (request.resume && !device.empty()) feed(QuarantinesLifted{device});
        log_info("uid {} {} worker {}", call.user, verb, *request.worker_pid);
    } else {
        draining_ = !request.resume;
        if (request.resume) feed(QuarantinesLifted{});
        log_info("uid {} {} the cluster", call.user, verb);
    }
    call.respond(Done{});
}

void Coordinator::serve(const Reload&, const Call& call) {
    require_admin(call, "reload the configuration");
    call.respond(reload());
}

Reloaded Coordinator::reload() {
    if (config_path_.empty())
        fail(Fault::job, "the cluster was started with no configuration file, so there is none to read again");
    const Config read = load_config(config_path_);
    std::set<std::string> changed;
    for (const auto& [one, other] : {std::tie(read.written, std::as_const(config_.written)),
                                     std::tie(std::as_const(config_.written), read.written)}) {
        for (const auto& [key, value] : one) {
            if (!other.contains(key) || other.at(key) != value) changed.insert(key);
        }
    }

    Config next = config_;
    Reloaded outcome;
    for (const std::string& key : changed) {
        const auto* found = std::find_if(reloadable_keys.begin(), reloadable_keys.end(),
                                         [&](const Reloadable& each) { return each.key == key; });
        (found == reloadable_keys.end() ? outcome.need_restart : outcome.applied).push_back(key);
        if (found == reloadable_keys.end()) continue;
        found->copy(read, next);
        next.written.erase(key);
        if (read.written.contains(key)) next.written.emplace(key, read.written.at(key));
    }
    if (!reload_gateway(address_, config_to_yaml(next))) http::check_config(next);
    config_ = std::move(next);
    feed(SlotsChanged{config_.synthesis_slots.value_or(0)});
    log_info("read the configuration again: {} changes applied, {} need a restart", outcome.applied.size(),
             outcome.need_restart.size());
    return outcome;
}

}  // namespace millrace::coordinator

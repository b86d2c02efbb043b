#include "coordinator/requests/administration.hpp"

#include <unistd.h>
#include <set>
#include "common/base/log.hpp"
#include "common/http_settings/settings.hpp"
#include "common/protocol/gateway_link.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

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

void Administration::serve(const AskStatus&, const Call& call) const {
    const Instant now = std::chrono::steady_clock::now();
    Status status{.coordinator_pid = ::getpid(),
                  .coordinator_version = MILLRACE_VERSION,
                  .workers = workers_.statuses(),
                  .devices = driver_.scheduler().devices(now),
                  .load = driver_.scheduler().load(),
                  .nodes = driver_.scheduler().nodes(),
                  .state = host_.state_name(),
                  .store_error = host_.store_error,
                  .waiting_for = driver_.scheduler().waiting_for(now)};
    for (const CircuitRecord* circuit : circuits_.named()) status.circuits.push_back(circuit->status());
    if (farm_) status.farm = farm_->claimant().status();
    call.respond(std::move(status));
}

std::pair<Config, Reloaded> Administration::read_changes() const {
    if (config_path_.empty())
        fail(Fault::job,
             "the cluster was started with no configuration file, so there is none to read again. Restart it with "
             "--config");
    const Config read = load_config(config_path_);
    std::set<std::string> changed;
    for (const auto& [one, other] : {std::tie(read.written, std::as_const(host_.config.written)),
                                     std::tie(std::as_const(host_.config.written), read.written)}) {
        for (const auto& [key, value] : one) {
            if (!other.contains(key) || other.at(key) != value) changed.insert(key);
        }
    }

    Config next = host_.config;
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
    return {next, outcome};
}

void Administration::apply(Config next) {
    host_.config = std::move(next);
    driver_.feed(SlotsChanged{host_.config.synthesis_slots.value_or(0)});
}

void Administration::reload(const std::function<void(const Reply&)>& respond) {
    const auto [next, outcome] = read_changes();
    // A gateway that has stalled takes seconds to give up on.
    host_.loop.in_background([this, next = next, outcome = outcome, respond]() -> EventLoop::Callback {
        try {
            if (!reload_gateway(host_.address, config_to_yaml(next))) http::check_config(next);
        } catch (const std::exception&) {
            return [respond, failure = Failure::current("reloading")] { respond(failure); };
        }
        return [this, next, outcome, respond] {
            apply(next);
            log_info("read the configuration again: {} changes applied, {} need a restart", outcome.applied.size(),
                     outcome.need_restart.size());
            respond(outcome);
        };
    });
}

void Administration::reload_at_start() {
    try {
        const Config next = read_changes().first;
        http::check_config(next);
        apply(next);
    } catch (const Error& error) {
        log_warning("keeping the configuration that the cluster started with: {}", error.what());
    }
}

void Administration::serve(const AskTimeline& request, const Call& call) const {
    call.respond(TimelineText{host_.marks.text(request.epoch == host_.epoch ? request.since : 0), host_.marks.count(),
                              host_.epoch});
}

void Administration::serve(const Drain& request, const Call& call) {
    if (request.worker_pid) {
        workers_.set_drained(*request.worker_pid, !request.resume);
    } else {
        host_.draining = !request.resume;
        if (request.resume) driver_.feed(QuarantinesLifted{});
    }
    log_info("uid {} {} {}", call.user, request.resume ? "resumed" : "drained",
             request.worker_pid ? fmt::format("worker {}", *request.worker_pid) : "the cluster");
    call.respond(Done{});
}

}  // namespace millrace::coordinator

#include "coordinator/requests/reloader.hpp"

#include <set>

#include "common/base/log.hpp"
#include "common/http_settings/settings.hpp"
#include "common/protocol/gateway_link.hpp"
#include "common/protocol/notes.hpp"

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

constexpr std::array<Reloadable, 12> reloadable_keys{{
    {"circuits", copy_member<&Config::circuits>},
    {"limits", copy_member<&Config::limits>},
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

std::pair<Config, Reloaded> Reloader::changes_in(const Config& read) const {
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

void Reloader::apply(Config next, Limits limits) {
    host_.config = std::move(next);
    host_.limits = std::move(limits);
    driver_.feed(SlotsChanged{host_.config.synthesis_slots.value_or(0)});
    try {
        Note::configuration(host_.address).write(config_to_yaml(host_.config));
    } catch (const Error& error) {
        log_warning("a restart with a bad configuration file would undo this reload: {}", error.what());
    }
}

void Reloader::refuse(const Failure& failure) {
    error_ = failure.message;
    host_.record(ClusterEvent::Kind::fault, "the configuration is unchanged: " + error_);
}

void Reloader::reload(const std::function<void(const Reply&)>& respond) {
    if (config_path_.empty()) {
        return respond(Failure{Fault::job,
                               "the cluster was started with no configuration file, so there is none to read again. "
                               "Restart it with --config"});
    }
    std::pair<Config, Reloaded> changes;
    try {
        changes = changes_in(load_config(config_path_));
    } catch (const Error&) {
        refuse(Failure::current("reloading"));
        return respond(Failure::current("reloading"));
    }
    // A gateway that has stalled takes seconds to give up on.
    host_.loop.in_background([this, next = changes.first, outcome = changes.second, respond]() -> EventLoop::Callback {
        try {
            const Limits limits(next);
            DeclaredCircuits::check(next);
            if (!reload_gateway(host_.address, config_to_yaml(next))) http::check_config(next);
            return [=, this] {
                error_.clear();
                apply(next, limits);
                host_.record(ClusterEvent::Kind::change,
                             fmt::format("read the configuration again: {} changes applied, {} need a restart",
                                         outcome.applied.size(), outcome.need_restart.size()));
                declared_.apply([=](const auto& circuits) {
                    respond(Reloaded{outcome.applied, outcome.need_restart, circuits});
                });
            };
        } catch (const std::exception&) {
            return [this, respond, failure = Failure::current("reloading")] {
                refuse(failure);
                respond(failure);
            };
        }
    });
}

void Reloader::start() {
    const auto yaml = Note::configuration(host_.address).read();
    const auto last = yaml ? std::optional(parse_config(*yaml, "the configuration")) : std::nullopt;
    try {
        if (!config_path_.empty()) {
            const Config next = changes_in(load_config(config_path_)).first;
            http::check_config(next);
            // A restart must not apply what a reload would refuse.
            if (last && last->circuits != next.circuits) DeclaredCircuits::check(next);
            apply(next, Limits(next));
        }
    } catch (const Error&) {
        refuse(Failure::current("reloading"));
        if (last) host_.config = changes_in(*last).first;
        apply(host_.config, Limits(host_.config));
    }
    declared_.apply([](const auto&) {});
}

}  // namespace millrace::coordinator

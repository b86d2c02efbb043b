#pragma once

#include "coordinator/farm/farm.hpp"
#include "coordinator/workers/workers.hpp"

namespace millrace::coordinator {

/// Serves the requests about the cluster as a whole.
class Administration {
public:
    /// `farm` is null for a host on its own, and `config_path` is empty if the cluster was started with no file.
    Administration(Host& host, SchedulerDriver& driver, const CircuitTable& circuits, Workers& workers, Farm* farm,
                   std::string config_path)
        : host_(host),
          driver_(driver),
          circuits_(circuits),
          workers_(workers),
          farm_(farm),
          config_path_(std::move(config_path)) {}

    void serve(const protocol::AskStatus& request, const Call& call) const;
    void serve(const protocol::AskTimeline& request, const Call& call) const;
    void serve(const protocol::Drain& request, const Call& call);
    void serve(const protocol::Reload&, const Call& call) { reload(call.respond); }
    /// Answers with `Reloaded` once the gateway has taken its part, or with a `Failure` if nothing has changed. Throws
    /// if the file is bad.
    void reload(const std::function<void(const protocol::Reply&)>& respond);
    /// Applies what earlier reloads did. The gateway has that already, so it is not asked.
    void reload_at_start();

private:
    [[nodiscard]] std::pair<Config, protocol::Reloaded> read_changes() const;
    void apply(Config next);

    Host& host_;
    SchedulerDriver& driver_;
    const CircuitTable& circuits_;
    Workers& workers_;
    Farm* farm_;
    std::string config_path_;
};

}  // namespace millrace::coordinator

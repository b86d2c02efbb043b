#pragma once

#include "coordinator/farm/farm.hpp"
#include "coordinator/requests/reloader.hpp"
#include "coordinator/workers/workers.hpp"

namespace millrace::coordinator {

/// Serves the requests that watch and drain the cluster as a whole.
class Administration {
public:
    /// `farm` is null for a host on its own.
    Administration(Host& host, SchedulerDriver& driver, const CircuitTable& circuits, const DeclaredCircuits& declared,
                   const Reloader& reloader, Workers& workers, Farm* farm, const protocol::Launch& launch)
        : host_(host),
          driver_(driver),
          circuits_(circuits),
          declared_(declared),
          reloader_(reloader),
          workers_(workers),
          farm_(farm),
          planned_gpu_workers_(launch.gpu_workers),
          planned_synth_workers_(launch.synth_workers) {}

    void serve(const protocol::AskStatus& request, const Call& call) const;
    void serve(const protocol::AskTimeline& request, const Call& call) const;
    void serve(const protocol::Drain& request, const Call& call);

private:
    Host& host_;
    SchedulerDriver& driver_;
    const CircuitTable& circuits_;
    const DeclaredCircuits& declared_;
    const Reloader& reloader_;
    Workers& workers_;
    Farm* farm_;
    unsigned planned_gpu_workers_, planned_synth_workers_;
};

}  // namespace millrace::coordinator

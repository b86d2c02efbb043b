#include "coordinator/requests/administration.hpp"

#include <unistd.h>

#include "coordinator/requests/health.hpp"

namespace millrace::coordinator {

using namespace scheduler;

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
    status.ended = {host_.ended_earlier.proved + status.load.proved_jobs,
                    host_.ended_earlier.failed + status.load.failed_jobs};
    status.events.assign(host_.events.begin(), host_.events.end());
    status.health.problems = find_problems(status, {planned_gpu_workers_, planned_synth_workers_, reloader_.error(),
                                                    declared_.errors(), store::unix_now_ms()});
    if (host_.state) status.health.awaited_circuits = declared_.awaited();
    call.respond(std::move(status));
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
    host_.record(ClusterEvent::Kind::change,
                 fmt::format("uid {} {} {}", call.user, request.resume ? "resumed" : "drained",
                             request.worker_pid ? fmt::format("worker {}", *request.worker_pid) : "the cluster"));
    call.respond(Done{});
}

}  // namespace millrace::coordinator

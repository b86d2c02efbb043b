#include "coordinator/coordinator.hpp"

#include <unistd.h>
#include "common/base/log.hpp"
#include "common/os/service_manager.hpp"
#include "common/protocol/gateway_link.hpp"

namespace millrace::coordinator {
namespace {

using namespace scheduler;

using namespace std::chrono_literals;

template <class Part, class Kind>
concept Serves = requires(Part& part, const Kind& request, const Call& call) {
    part.serve(request, call);
};
template <class Part, class Kind>
concept Executes = requires(Part& part, const Kind& command) {
    part.execute(command);
};

template <class Kind, class... Parts>
void serve_by_one(const Kind& request, const Call& call, Parts&... parts) {
    static_assert((int{Serves<Parts, Kind>} + ...) == 1, "exactly one part must serve each request");
    const auto offer = [&]<class Part>(Part& part) {
        if constexpr (Serves<Part, Kind>) part.serve(request, call);
    };
    (offer(parts), ...);
}

template <class Kind, class... Parts>
void execute_by_all(const Kind& command, Parts&... parts) {
    static_assert((Executes<Parts, Kind> || ...), "some part must execute each command");
    const auto offer = [&]<class Part>(Part& part) {
        if constexpr (Executes<Part, Kind>) part.execute(command);
    };
    (offer(parts), ...);
}

}  // namespace

Coordinator::Coordinator(EventLoop& loop, const Launch& launch)
    : host_(loop, launch),
      reloader_(host_, driver_, declared_circuits_, launch.config_path),
      administration_(host_, driver_, circuits_, declared_circuits_, reloader_, workers_, farm_.get(), launch),
      listener_(
          host_, rights_, Descriptor(requests_descriptor),
          {std::bind_front(&Coordinator::serve, this), [this](Connection* left) { producers_.on_client_left(left); }}) {
    host_.mark("CLUSTER_START", std::nullopt, "");
    if (host_.state) {
        record_start();
        restore();
        reloader_.start();
    }
    log_info("taking requests, with a memory budget of {}", format_bytes(host_.settings.budget_bytes));
    listener_.accept_connections();
    if (host_.state && host_.config.needs_gateway())
        loop.after(10s, [this] {
            if (!gateway_listens(host_.address))
                log_warning("nothing serves HTTP or gRPC. Run `millrace serve gateway`");
        });
    loop.after(host_.state ? 0s : 1s, [this] { tick(); });
}

void Coordinator::record_start() {
    const auto last = std::find_if(host_.events.rbegin(), host_.events.rend(), [](const ClusterEvent& event) {
        return event.kind == ClusterEvent::Kind::start || event.kind == ClusterEvent::Kind::stop;
    });
    if (!host_.events.empty() && (last == host_.events.rend() || last->kind != ClusterEvent::Kind::stop))
        host_.record(ClusterEvent::Kind::death, "the last coordinator died, or its host went down");
    host_.record(ClusterEvent::Kind::start, fmt::format("the coordinator has started, as pid {}", ::getpid()));
}

void Coordinator::restore() {
    const store::Snapshot stored = std::exchange(host_.snapshot, {});
    registry_.restore(stored.circuits, [&](const CircuitRegistry::Losses& lost) {
        local_queue_.restore(stored.jobs, lost);
        if (!stored.circuits.empty())
            log_info("recovered {} circuits and {} unfinished jobs", stored.circuits.size() - lost.size(),
                     stored.jobs.size());
    });
}

void Coordinator::reload() {
    reloader_.reload([this](const Reply& reply) {
        if (const auto* failure = std::get_if<Failure>(&reply); failure != nullptr && reloader_.error().empty())
            log_warning("the configuration is unchanged: {}", failure->message);
    });
}

void Coordinator::serve(const Request& request, const Call& call) {
    std::visit(
        [&](const auto& kind) {
            serve_by_one(kind, call, rights_, administration_, reloader_, circuit_requests_, key_finder_, admission_,
                         router_, producers_, workers_, workers_.derivations());
        },
        request);
}

void Coordinator::execute(const Command& command) {
    // The runner makes a job's ending, so it comes before the parts that keep it.
    std::visit(
        [&](const auto& kind) {
            execute_by_all(kind, driver_, workers_, workers_.sender(), workers_.derivations(), registry_, runner_,
                           producers_, local_queue_, samples_);
        },
        command);
    if (const auto* ended = std::get_if<JobEnded>(&command); ended != nullptr && farm_) farm_->execute(*ended);
}

/// Timeouts count these calls and not the clock, so that time in which the coordinator was stopped counts against
/// nobody.
void Coordinator::tick() {
    host_.loop.after(1s, [this] { tick(); });
    // The farm comes first, since the scheduler's tick starts again what has been held up.
    if (farm_) farm_->tick();
    driver_.feed(Tick{});
    producers_.drop_dead();
    local_queue_.tick();
    workers_.tick();
    local_jobs_.tick();
}

void Coordinator::stop() {
    if (std::exchange(host_.stopping, true)) return;
    notify_service_manager(
        fmt::format("STOPPING=1\nEXTEND_TIMEOUT_USEC={}", (host_.config.stop_timeout_s + 30ULL) * 1'000'000));
    driver_.feed(Stopping{});
    if (farm_) farm_->tick();
    if (driver_.scheduler().has_work_in_flight()) log_info("stopping once the partitions in flight are proved");
    exit_when_quiet(std::chrono::steady_clock::now() + std::chrono::seconds(host_.config.stop_timeout_s));
}

void Coordinator::exit_when_quiet(Instant deadline) {
    host_.store->flush([this, deadline, was_quiet = !driver_.scheduler().has_work_in_flight()](const auto&) {
        const bool late = std::chrono::steady_clock::now() >= deadline;
        if (farm_ && was_quiet) farm_->claimant().give_back();
        const bool is_settled = !local_queue_.is_erasing_inputs() && !admission_.is_busy() &&
                                !(farm_ && farm_->claimant().has_loose_ends());
        if (!late && !(was_quiet && is_settled)) {
            return host_.loop.after(5ms, [this, deadline] { exit_when_quiet(deadline); });
        }
        host_.record(ClusterEvent::Kind::stop,
                     fmt::format("stopped, with {} jobs stored for the next start",
                                 driver_.scheduler().load().unfinished_jobs + local_queue_.unstored_endings()));
        host_.store->settle([](const auto&) {
            // Exit without waiting for a key that is being hashed: the store is consistent at any moment.
            std::_Exit(EXIT_SUCCESS);
        });
    });
}

}  // namespace millrace::coordinator

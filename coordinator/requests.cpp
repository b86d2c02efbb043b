// Clients' connections, and their requests about the cluster as a whole.
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/os/descriptor_reserve.hpp"
#include "common/protocol/codec.hpp"
#include "coordinator/coordinator.hpp"
#include "coordinator/gateway_rights.hpp"

namespace millrace::coordinator {

using namespace scheduler;

/// If segments and keys have taken the descriptors instead, keeping clients out would help nobody.
bool Coordinator::is_crowded_by_clients() const {
    return std::any_of(clients_.begin(), clients_.end(), [](const auto& client) {
        return descriptors_at(client->socket().get()) != Descriptors::plenty && !client->must_stay;
    });
}

void Coordinator::accept_connections() {
    try {
        for (;;) {
            if (descriptors_now() == Descriptors::reserved && is_crowded_by_clients())
                return loop_.after(std::chrono::milliseconds(20), [this] { accept_connections(); });
            Descriptor socket = accept_from(listener_);
            if (!socket) break;
            const auto connection = std::make_shared<Connection>(loop_, std::move(socket), spool_);
            // An abstract socket has no permissions to keep other users out.
            if (address_.is_private() && connection->peer().uid != ::geteuid()) continue;
            clients_.insert(connection);
            if (!address_.is_private() && descriptors_at(connection->socket().get()) != Descriptors::plenty)
                connection->close_once_waiting();
            Connection* const own = connection.get();
            connection->serve({[this, own](Frame frame) { on_request(own->shared_from_this(), std::move(frame)); },
                               [this, own] {
                                   producers_.on_client_left(own);
                                   clients_.erase(own->shared_from_this());
                               }});
        }
        listener_watch_.when_readable([this] { accept_connections(); });
    } catch (const std::exception& error) {
        // Out of descriptors, most likely. Those who wait stay in the backlog until some are free.
        log_warning("{}", error.what());
        loop_.after(std::chrono::seconds(1), [this] { accept_connections(); });
    }
}

void Coordinator::on_request(const std::shared_ptr<Connection>& connection, Frame frame) {
    const auto request = decode<Request>(frame.bytes);
    const auto& gateway = connection->gateway;
    const Call call{{Responder(connection), gateway ? gateway->user.value_or(token_user) : connection->peer().uid,
                     is_admin(*connection)},
                    connection,
                    std::make_shared<std::vector<Descriptor>>(std::move(frame.descriptors))};
    connection->must_stay |= std::holds_alternative<Produce>(request) || std::holds_alternative<AskLease>(request) ||
                             std::holds_alternative<Enlist>(request);
    connection->is_busy = !std::holds_alternative<AwaitJob>(request) && !std::holds_alternative<AskProgress>(request);
    answering_errors(call.respond, [&] {
        if (gateway) check_gateway_may(*gateway, request);
        std::visit([&](const auto& kind) { serve(kind, call); }, request);
    });
    connection->has_made_request = true;
}

/// Runs a request's slow part off the event loop, then the rest, which it returns, on it. A private cluster neither
/// hashes nor copies, so there nothing is slow.
void Coordinator::prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part,
                          EventLoop::Lane lane) {
    if (address_.is_private()) return slow_part()();
    loop_.in_background(
        [respond, slow_part]() -> EventLoop::Callback {
            try {
                return [respond, rest = slow_part()] { answering_errors(respond, rest); };
            } catch (const std::exception&) {
                return [respond, failure = Failure::current("reading a client's files")] { respond(failure); };
            }
        },
        lane);
}

std::string Coordinator::state_name() const { return stopping_ ? "stopping" : draining_ ? "draining" : "serving"; }

void Coordinator::serve(const AskStatus&, const Call& call) {
    const Instant now = std::chrono::steady_clock::now();
    Status status{.coordinator_pid = ::getpid(),
                  .coordinator_version = MILLRACE_VERSION,
                  .devices = scheduler_.devices(now),
                  .load = scheduler_.load(),
                  .nodes = scheduler_.nodes(),
                  .state = state_name(),
                  .store_error = store_error_,
                  .waiting_for = scheduler_.waiting_for(now)};
    for (const CircuitRecord* circuit : circuits_.named()) status.circuits.push_back(circuit->status());
    if (farm_) status.farm = farm_->claimant().status();
    for (const auto& [worker, pid] : workers_.pids()) {
        status.workers.emplace_back(scheduler_.worker_status(worker, now)).pid = pid;
    }
    call.respond(std::move(status));
}

void Coordinator::serve(const AskTimeline& request, const Call& call) {
    if (!call.connection->gateway) require_admin(call, "see the timeline, which lists everyone's jobs");
    call.respond(
        TimelineText{recent_marks_.text(request.epoch == epoch_ ? request.since : 0), recent_marks_.count(), epoch_});
}

void Coordinator::serve(const Enlist& request, const Call& call) {
    workers_.enlist(call.connection, request.role, call.files->empty() ? Descriptor() : std::move(call.files->front()));
    producers_.on_client_left(call.connection.get());
    clients_.erase(call.connection);
}

}  // namespace millrace::coordinator

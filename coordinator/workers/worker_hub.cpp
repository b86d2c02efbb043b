#include "coordinator/workers/worker_hub.hpp"

#include <poll.h>
#include <unistd.h>

#include <sys/eventfd.h>
#include "common/base/log.hpp"
#include "common/os/child_process.hpp"
#include "common/os/random_bytes.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::coordinator {

using namespace protocol;

WorkerHub::WorkerHub(EventLoop& loop, Descriptor listener, Epoch epoch, std::uint64_t segment_bytes, Handlers handlers)
    : loop_(loop),
      epoch_(epoch),
      segment_bytes_(segment_bytes),
      handlers_(std::move(handlers)),
      router_(loop, std::move(listener),
              [this](const std::string& token, std::string_view bytes) { receive(token, bytes); }) {}

void WorkerHub::enlist(const std::shared_ptr<Connection>& connection, Role role, Descriptor heartbeat) {
    if (connection->peer().uid != ::geteuid()) fail(Fault::job, "only the cluster's own user may run its workers");
    const WorkerId id = next_id_++;
    Session& session = sessions_[id];
    session.role = role;
    session.heartbeat = std::move(heartbeat);
    session.token = random_token();
    session.connection = connection;
    ids_by_token_.emplace(session.token, id);

    session.pidfd = open_pidfd(connection->peer().pid);
    if (session.pidfd) {
        session.exit_watch.emplace(loop_, session.pidfd.get());
        await_exit(id);
    }
    connection->serve({[this, id](Frame frame) { sessions_.at(id).early_frames.push_back(std::move(frame)); },
                       [this, id] { on_disconnected(id); }});
    connection->reply(Welcome{epoch_, session.token, segment_bytes_});
    handlers_.on_enlisted(id, role);
}

void WorkerHub::send(WorkerId id, Order order, std::vector<SharedDescriptor> descriptors) {
    Session& session = sessions_.at(id);
    const Addressed<Order> message{epoch_, static_cast<std::uint32_t>(descriptors.size()), std::move(order)};
    if (!descriptors.empty()) session.connection->send({}, std::move(descriptors));
    if (!router_.send(session.token, encode(message))) session.connection->close();
}

void WorkerHub::receive(const std::string& token, std::string_view bytes) {
    const auto found = ids_by_token_.find(token);
    if (found == ids_by_token_.end()) return;  // From a worker that has exited, or of an earlier epoch.
    const WorkerId id = found->second;
    Session& session = sessions_.at(id);

    Addressed<Report> report;
    std::vector<Descriptor> descriptors;
    try {
        report = decode<Addressed<Report>>(bytes);
        if (report.descriptors > 0) {
            // The worker sent the descriptors before the report, so they have arrived.
            session.connection->read_now();
            if (session.early_frames.empty()) fail(Fault::system, "a report lacks its files");
            descriptors = std::move(session.early_frames.front().descriptors);
            session.early_frames.pop_front();
        }
    } catch (const Error& error) {
        log_warning("dropped the {} worker {}: {}", role_name(session.role), session.connection->peer().pid,
                    error.what());
        session.connection->close();
        return;
    }
    if (report.epoch == epoch_) handlers_.on_report(id, std::move(report.message), std::move(descriptors));
}

void WorkerHub::await_exit(WorkerId id) {
    sessions_.at(id).exit_watch->when_readable([this, id] {
        // Asio reuses a closed descriptor's record, so an event that was meant for that one can wake this watch.
        pollfd entry{sessions_.at(id).pidfd.get(), POLLIN, 0};
        if (::poll(&entry, 1, 0) > 0) {
            on_exited(id);
        } else {
            await_exit(id);
        }
    });
}

void WorkerHub::on_disconnected(WorkerId id) {
    const auto found = sessions_.find(id);
    if (found == sessions_.end()) return;
    // A worker never closes its end, so it is exiting or we have hung up on it. Its leases last until it is gone.
    if (found->second.pidfd) {
        kill_through_pidfd(found->second.pidfd);
    } else {
        on_exited(id);
    }
}

void WorkerHub::on_exited(WorkerId id) {
    const Session& session = sessions_.at(id);
    const pid_t pid = session.connection->peer().pid;
    session.connection->close();
    ids_by_token_.erase(session.token);
    sessions_.erase(id);
    handlers_.on_exited(id, pid);
}

std::map<WorkerId, pid_t> WorkerHub::count_silent_seconds(unsigned limit) {
    std::map<WorkerId, pid_t> stalled;
    for (auto& [id, session] : sessions_) {
        eventfd_t beats = 0;
        session.silent_seconds = ::eventfd_read(session.heartbeat.get(), &beats) == 0 ? 0 : session.silent_seconds + 1;
        if (session.silent_seconds > limit) stalled.emplace(id, session.connection->peer().pid);
    }
    return stalled;
}

std::map<WorkerId, pid_t> WorkerHub::pids() const {
    std::map<WorkerId, pid_t> result;
    for (const auto& [id, session] : sessions_) result.emplace(id, session.connection->peer().pid);
    return result;
}

}  // namespace millrace::coordinator

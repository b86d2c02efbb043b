#pragma once

#include <deque>

#include "common/protocol/address.hpp"
#include "coordinator/courier.hpp"
#include "coordinator/recent_marks.hpp"
#include "coordinator/witness_intake.hpp"

namespace millrace::coordinator {

/// The I/O around the scheduler: it turns requests and reports into events, and carries out the commands.
class Coordinator {
public:
    Coordinator(EventLoop& loop, protocol::Address address, const scheduler::Settings& settings,
                Descriptor requests_listener, Descriptor orders_listener);

private:
    /// One request's origin and files.
    struct Call {
        std::shared_ptr<Connection> connection;
        Responder respond;
        scheduler::UserId user;
        std::shared_ptr<std::vector<Descriptor>> files;
    };

    /// What `Submit` and `Produce` have in common.
    struct JobTerms {
        const std::string& circuit;
        std::size_t partitions;
        std::optional<protocol::Priority> priority;
        std::optional<std::uint64_t> deadline_ms;
        const std::vector<Blinding>& blindings;
    };

    /// A client that writes segments itself.
    struct Producer {
        /// Those that it began.
        std::set<protocol::JobId> jobs;
        std::optional<protocol::TaskId> lease;
        /// 0 until the lease is granted.
        std::uint64_t segments = 0;
    };

    // coordinator.cpp
    void feed(scheduler::Event event);
    void on_report(protocol::WorkerId worker, protocol::Report report, std::vector<Descriptor> descriptors);
    void execute(const scheduler::SendOrder& command);
    void execute(const scheduler::DestroySegments& command);
    void execute(const scheduler::DestroyCopy& command);
    void execute(const scheduler::CircuitReady& command);
    void execute(const scheduler::CircuitFailed& command);
    void execute(const scheduler::CircuitDropped& command);
    void execute(const scheduler::JobEnded& command);
    static void execute(const scheduler::Warn& command);
    void execute(const scheduler::Mark& command);
    void mark(std::string_view event, std::optional<protocol::JobId> job, const std::string& details);
    void remove_circuit(CircuitRecord& circuit);

    [[nodiscard]] std::optional<std::filesystem::path> folder() const;

    // requests.cpp
    void accept_connections();
    void on_request(const std::shared_ptr<Connection>& connection, protocol::Frame frame);
    void prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part);
    void serve(const protocol::AskStatus& request, const Call& call);
    void serve(const protocol::AskTimeline& request, const Call& call);
    void serve(const protocol::Enlist& request, const Call& call);

    // circuit_requests.cpp
    void serve(const protocol::AddCircuit& request, const Call& call);
    void serve(const protocol::FindCircuit& request, const Call& call);
    void serve(const protocol::RemoveCircuit& request, const Call& call);
    void add_circuit(const protocol::AddCircuit& request, CircuitFiles files, const CircuitRecord::Waiter& respond,
                     bool automatic);
    void set_priority(CircuitRecord& circuit, protocol::Priority priority);

    // job_requests.cpp
    void serve(const protocol::Submit& request, const Call& call);
    void serve(const protocol::AwaitJob& request, const Call& call);
    void serve(const protocol::AskProgress& request, const Call& call);
    void serve(const protocol::Cancel& request, const Call& call);
    [[nodiscard]] scheduler::JobSubmitted draft_job(const JobTerms& terms, scheduler::UserId user);
    protocol::JobId add_job(const protocol::Submit& request, scheduler::JobSubmitted draft, const JobInputs& inputs);
    protocol::JobId start_job(scheduler::JobSubmitted draft, JobRecord record);

    // producers.cpp
    void serve(const protocol::Produce& request, const Call& call);
    void serve(const protocol::AskLease& request, const Call& call);
    void serve(const protocol::Commit& request, const Call& call);
    void execute(const scheduler::GrantLease& command);
    void take_densities(CircuitRecord& circuit, std::vector<Descriptor>& files);
    void refuse_leases(protocol::JobId job, const protocol::Failure& failure);
    void on_client_left(Connection* connection);

    EventLoop& loop_;
    protocol::Address address_;
    scheduler::Settings settings_;
    protocol::Epoch epoch_;

    scheduler::Scheduler scheduler_;
    /// Carrying out a command may raise an event, which waits its turn here.
    std::deque<scheduler::Event> events_;
    RecentMarks recent_marks_;
    CircuitTable circuits_;
    JobTable jobs_;
    WorkerHub workers_;
    Courier courier_;

    Descriptor listener_;
    EventLoop::Watch listener_watch_;
    std::set<std::shared_ptr<Connection>> clients_;
    std::map<Connection*, Producer> producers_;
    std::uint64_t automatic_circuits_ = 0;
};

}  // namespace millrace::coordinator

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

    // requests.cpp
    void accept_connections();
    void on_request(const std::shared_ptr<Connection>& connection, protocol::Frame frame);
    void serve(const protocol::AddCircuit& request, const Call& call);
    void serve(const protocol::RemoveCircuit& request, const Call& call);
    void serve(const protocol::Submit& request, const Call& call);
    void serve(const protocol::AwaitJob& request, const Call& call);
    void serve(const protocol::AskProgress& request, const Call& call);
    void serve(const protocol::AskStatus& request, const Call& call);
    void serve(const protocol::AskTimeline& request, const Call& call);
    void serve(const protocol::Enlist& request, const Call& call);
    void set_priority(CircuitRecord& circuit, protocol::Priority priority);
    void add_circuit(const protocol::AddCircuit& request, const CircuitFiles& files, const Responder& respond);
    protocol::JobId add_job(const protocol::Submit& request, protocol::CircuitId circuit, scheduler::UserId user,
                            const JobInputs& inputs, scheduler::Instant arrival);
    void prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part);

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
};

}  // namespace millrace::coordinator

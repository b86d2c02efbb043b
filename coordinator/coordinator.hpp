#pragma once

#include <deque>

#include "common/config/config.hpp"
#include "common/protocol/launch.hpp"
#include "coordinator/courier.hpp"
#include "coordinator/farm/farm.hpp"
#include "coordinator/job_finder.hpp"
#include "coordinator/known_digests.hpp"
#include "coordinator/producers.hpp"
#include "coordinator/recent_marks.hpp"

namespace millrace::coordinator {

using store::unix_now_ms;

/// The I/O around the scheduler: it turns requests and reports into events, and carries out the commands.
///
/// A submitted job goes through `on_request`, `serve(Submit)`, `admit`, `store_job` and `start_job`. Then `feed` passes
/// events to the scheduler, `execute(SendOrder)` its orders to the workers, and `on_report` their reports back, until
/// `execute(JobEnded)`. `store_ending` answers those whom `serve(AwaitJob)` has left waiting.
class Coordinator {
public:
    /// Takes up the stored circuits and jobs, and the listeners that the process was started with.
    Coordinator(EventLoop& loop, const protocol::Launch& launch);

    /// Starts no more partitions, and ends the process once those in flight are stored.
    void stop();
    /// Throws, changing nothing, if the configuration is bad.
    protocol::Reloaded reload();

private:
    /// One request's origin and files.
    struct Call : Asker {
        std::shared_ptr<Connection> connection;
        std::shared_ptr<std::vector<Descriptor>> files;
    };

    /// What `Submit` and `Produce` have in common.
    struct JobTerms {
        const std::string& circuit;
        std::size_t partitions;
        std::optional<protocol::Priority> priority;
        std::optional<std::uint64_t> deadline_ms;
        const std::vector<Blinding>& blindings;
        const std::string& key_sha256;
        /// Whether it stays on this host, and ends with this coordinator.
        bool is_transient = false;
    };

    /// A submitted job on its way into the store.
    struct Newcomer {
        store::StoredJob stored;
        /// As in `JobRecord`.
        std::vector<protocol::SharedDescriptor> open_inputs;
        /// From `hold_place`.
        std::shared_ptr<void> place;
    };

    /// Gets a job's record, or an ending that may be given out, or both.
    using JobVisitor = std::function<void(JobRecord*, const store::Ending*)>;

    // coordinator.cpp
    void join_farm();
    std::shared_ptr<void> token(EventLoop::Callback then);
    void feed(scheduler::Event event);
    void on_report(protocol::WorkerId worker, protocol::Report report, std::vector<Descriptor> descriptors);
    void execute(const scheduler::SendOrder& command);
    void execute(const scheduler::DestroySegments& command);
    void execute(const scheduler::DestroyCopy& command);
    void execute(const scheduler::KillWorker& command);
    static void execute(const scheduler::Warn& command);
    void execute(const scheduler::Mark& command);
    void mark(std::string_view event, std::optional<protocol::JobId> job, const std::string& details);

    // requests.cpp
    [[nodiscard]] std::string state_name() const;
    [[nodiscard]] bool is_crowded_by_clients() const;
    void accept_connections();
    void on_request(const std::shared_ptr<Connection>& connection, protocol::Frame frame);
    void prepare(const Responder& respond, const std::function<EventLoop::Callback()>& slow_part,
                 EventLoop::Lane lane = EventLoop::Lane::jobs);
    void serve(const protocol::AskStatus& request, const Call& call);
    void serve(const protocol::AskTimeline& request, const Call& call);
    void serve(const protocol::Enlist& request, const Call& call);

    // admin_requests.cpp
    [[nodiscard]] bool is_admin(const Connection& connection) const;
    void require_admin(const Call& call, std::string_view action) const;
    static void serve(const protocol::AsGateway& request, const Call& call);
    void serve(const protocol::Drain& request, const Call& call);
    void serve(const protocol::Reload& request, const Call& call);

    // circuit_requests.cpp
    void serve(const protocol::AddCircuit& request, const Call& call);
    void serve(const protocol::FindCircuit& request, const Call& call);
    void serve(const protocol::DescribeCircuit& request, const Call& call);
    void serve(const protocol::RemoveCircuit& request, const Call& call);
    void serve(const protocol::Preload& request, const Call& call);
    void serve(const protocol::Evict& request, const Call& call);
    void add_circuit(const protocol::AddCircuit& request, CircuitFiles files, const CircuitRecord::Waiter& respond,
                     bool automatic);
    ShowStage showing_stages(const Responder& respond);
    CircuitRecord::Waiter restorer_of(const CircuitRecord& old);

    // folder_circuits.cpp
    void with_circuit(const std::string& name, const Call& call, const std::function<void(CircuitRecord&)>& visit);
    void read_key_once(const std::string& name, const std::function<CircuitFiles()>& inspect,
                       const CircuitRecord::Waiter& respond,
                       const std::function<void(const CircuitFiles&, const CircuitRecord::Waiter&)>& add);
    void add_folder_key(const std::string& name, const CircuitFiles& files, const CircuitRecord::Waiter& respond);

    // circuit_life.cpp
    void start_circuit(protocol::CircuitId id);
    CircuitRecord::Waiter store_circuit(const CircuitRecord& circuit, const CircuitRecord::Waiter& respond);
    void await_circuit(CircuitRecord& circuit, const CircuitRecord::Waiter& respond);
    void remove_circuit(CircuitRecord& circuit);
    void renew_circuit(CircuitRecord& circuit);
    std::shared_ptr<void> hold_kept_files();

    void execute(const scheduler::CircuitReady& command);
    void execute(const scheduler::CircuitEvicted& command);
    void execute(const scheduler::LoadPostponed& command);
    void execute(const scheduler::CircuitFailed& command);
    void execute(const scheduler::CircuitDropped& command);

    // admission.cpp
    [[nodiscard]] store::StoredJob draft_job(const JobTerms& terms, protocol::UserId user);
    std::shared_ptr<void> hold_place(const store::StoredJob& draft);
    void serve(const protocol::Submit& request, const Call& call);
    store::JobStore& submissions() { return farm_ ? farm_->store() : *store_; }
    void admit_once(const protocol::Submit& request, const Call& call, const JobIds& ids);
    void admit(const protocol::Submit& request, const Call& call, const JobIds& ids);
    void keep_inputs(Newcomer& job, const protocol::Submit& request, std::vector<MappedFile> inputs,
                     const CircuitFiles& files) const;
    void store_job(const Newcomer& job, const protocol::Submit& request, const JobIds& ids, const Responder& respond);
    void schedule_batches(scheduler::JobSubmitted event);
    void start_job(protocol::JobId id, const store::StoredJob& job, const std::vector<Blinding>& blindings,
                   JobRecord record);

    // job_requests.cpp
    void with_job(const std::string& public_id, const Call& call, bool anyones, const JobVisitor& visit);
    [[nodiscard]] bool is_shared(const std::string& public_id) const;
    void serve(const protocol::AwaitJob& request, const Call& call);
    void serve(const protocol::AskProgress& request, const Call& call);
    void serve(const protocol::Cancel& request, const Call& call);
    void serve(const protocol::ListJobs& request, const Call& call);
    void list_own_jobs(const protocol::ListJobs& request, const Asker& asker, protocol::JobList list);
    void add_progress(store::ListedJob& listed);

    // endings.cpp
    void execute(const scheduler::PartitionProved& command);
    void execute(const scheduler::JobEnded& command);
    void store_ending(protocol::JobId id);
    void hand_over_ending(protocol::JobId id);
    void erase_inputs(const std::string& shelf_name);

    // producer_requests.cpp
    void serve(const protocol::Produce& request, const Call& call);
    void serve(const protocol::AskLease& request, const Call& call);
    void execute(const scheduler::GrantLease& command);
    void serve(const protocol::Commit& request, const Call& call);
    void admit_in_memory(const protocol::Submit& request, const Call& call);
    void add_transient_job(const store::StoredJob& job, const std::vector<Blinding>& blindings, const JobRecord& record,
                           const Call& call);

    // recovery.cpp
    void recover(store::Snapshot snapshot);

    void end_unstarted(protocol::JobId id, protocol::Failure failure);

    // upkeep.cpp
    void tick();
    [[nodiscard]] std::uint64_t result_lifetime_ms() const;
    void expire_results();
    void exit_when_quiet(scheduler::Instant deadline);

    EventLoop& loop_;
    protocol::Address address_;
    std::string config_path_;
    Config config_;
    std::optional<gid_t> admin_group_;
    scheduler::Settings settings_;
    bool draining_ = false, stopping_ = false;

    /// Null in a private cluster, whose store is in memory.
    std::unique_ptr<StateFolder> state_;
    std::unique_ptr<store::Store> store_;
    JobFinder finder_{*store_};
    std::shared_ptr<Spool> spool_ = std::make_shared<Spool>(state_ ? &state_->root : nullptr);
    /// Only while it starts.
    store::Snapshot snapshot_;
    std::vector<protocol::JobId> endings_to_retry_;
    std::uint64_t refused_endings_ = 0, partitions_in_admission_ = 0, kept_file_holds_ = 0, erasures_ = 0;
    std::string store_error_;
    bool expiring_ = false;

    protocol::Epoch epoch_;
    scheduler::Scheduler scheduler_;
    /// Carrying out a command may raise an event, which waits its turn here.
    std::deque<scheduler::Event> events_;
    RecentMarks recent_marks_;
    KnownDigests known_digests_;
    CircuitTable circuits_;
    /// By circuit, the requests that wait while a key that no operator has added is read.
    std::map<std::string, std::vector<CircuitRecord::Waiter>> key_waiters_;
    JobTable jobs_;
    WorkerHub workers_;
    Courier courier_;
    Producers producers_;

    Descriptor listener_;
    EventLoop::Watch listener_watch_;
    std::set<std::shared_ptr<Connection>> clients_;
    std::uint64_t automatic_circuits_ = 0;
    /// Null for a host on its own.
    std::unique_ptr<Farm> farm_;
};

}  // namespace millrace::coordinator

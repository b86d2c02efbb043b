#pragma once

#include <map>
#include <mutex>

#include "client/client.hpp"
#include "client/library/cluster.hpp"
#include "common/segment/partition_shape.hpp"

namespace millrace::library {

/// A job that the coordinator has accepted. Thread-safe. Its connection stays open: a producer's job needs that, and
/// the result comes over it. If it closes, a stored job is awaited on a new one, and any other has failed.
class Job {
public:
    /// `request` is a `Submit`, or a `Produce` with `produced_partitions`.
    Job(const millrace_circuit& circuit, const protocol::Request& request,
        const std::vector<protocol::SharedDescriptor>& files, std::size_t produced_partitions);

    [[nodiscard]] const Cluster& cluster() const { return *cluster_; }
    [[nodiscard]] const protocol::CircuitStatus& circuit() const { return circuit_; }
    [[nodiscard]] const std::string& id() const { return id_; }

    /// Waits for the job to end, and throws its error if it failed.
    void wait(const Deadline& deadline);
    void cancel();
    /// `kind` is a MILLRACE_RESULT_ constant. The text lasts as long as the job.
    const std::string& result(int kind);

    /// The lease lasts as long as its link.
    struct Grant {
        Link link;
        protocol::Leased terms;
    };
    Grant lease(std::size_t partition, VectorForm form, const Deadline& deadline);

    /// Call it while handling an error about this job on another link. Rethrows that error, or its real cause.
    [[noreturn]] void explain_current_error();

private:
    struct LeaseRequest {
        VectorForm form = VectorForm::packed;
        /// Set only between a call that timed out and the next call, which resumes it.
        std::optional<Link> link;
    };

    /// The caller must hold the mutex.
    bool try_reconnect();
    /// Null while the coordinator is away. Throws MILLRACE_RETRY if that has lasted too long.
    std::shared_ptr<const Link> link_to_watch();
    /// Reads any replies that have arrived. The caller must hold the mutex.
    bool has_ended();
    /// Throws if the job has failed.
    bool is_proved();
    Link begin_or_resume_lease(std::size_t partition, VectorForm form);

    std::shared_ptr<const Cluster> cluster_;
    protocol::CircuitStatus circuit_;
    std::size_t produced_partitions_;
    bool is_stored_;
    /// Readable for good once the job has ended. It wakes the threads that did not take the last reply themselves.
    Descriptor ended_;
    /// Changes only if the job is stored, and under the mutex. Waiters share it, so that its descriptor outlasts their
    /// poll.
    std::shared_ptr<Link> home_;
    std::string id_;

    std::mutex mutex_;
    client::Patience patience_;
    std::optional<protocol::JobResult> result_;
    std::exception_ptr failure_;
    std::map<int, std::string> texts_;
    std::map<std::size_t, LeaseRequest> lease_requests_;
};

}  // namespace millrace::library

struct millrace_job {
    std::shared_ptr<millrace::library::Job> job;
};

#pragma once

#include "coordinator/jobs/job_router.hpp"
#include "coordinator/jobs/producers.hpp"

namespace millrace::coordinator {

/// Checks new jobs, and adds those that it accepts to their queue.
class Admission {
public:
    /// `shared_partitions` tells how many wait in the farm's queue.
    Admission(Host& host, SchedulerDriver& driver, CircuitTable& circuits, CircuitRegistry& registry,
              const JobRouter& router, Producers& producers, std::function<std::uint64_t()> shared_partitions)
        : host_(host),
          driver_(driver),
          circuits_(circuits),
          registry_(registry),
          router_(router),
          producers_(producers),
          shared_partitions_(std::move(shared_partitions)) {}

    void serve(const protocol::Submit& request, const Call& call);
    void serve(const protocol::Produce& request, const Call& call);
    /// Whether any job is on its way into a queue.
    [[nodiscard]] bool is_busy() const { return partitions_in_admission_ > 0; }

private:
    /// A job whose terms have been checked.
    struct Draft {
        store::StoredJob job;
        /// While these tokens live, the job counts as queued and its circuit is not dropped.
        std::shared_ptr<void> place, circuit_hold;
    };

    template <class Request>
    [[nodiscard]] Draft draft_job(const Request& terms, std::size_t partitions, JobOrigin origin,
                                  protocol::UserId user);
    void check_user_limit(protocol::UserId user, std::size_t partitions) const;
    void admit_once(const protocol::Submit& request, const Call& call, const JobIds& ids);
    void admit(const protocol::Submit& request, const Call& call);
    void enqueue(Draft draft, const Call& call);

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    CircuitRegistry& registry_;
    const JobRouter& router_;
    Producers& producers_;
    std::function<std::uint64_t()> shared_partitions_;
    std::uint64_t partitions_in_admission_ = 0;
    std::map<protocol::UserId, std::uint64_t> in_admission_by_user_;
};

}  // namespace millrace::coordinator

#pragma once

#include "coordinator/circuits/circuit_registry.hpp"
#include "coordinator/jobs/job_runner.hpp"

namespace millrace::coordinator {

/// This host's own jobs. A job's inputs and its row are durable before it starts, its ending is durable before anyone
/// hears of it, and its inputs are erased only then. A call may be answered before it returns.
class LocalQueue final : public store::JobQueue {
public:
    using OnEnded = std::function<void(protocol::JobId, protocol::UserId, const store::Ending&)>;

    LocalQueue(Host& host, SchedulerDriver& driver, const CircuitTable& circuits, JobTable& jobs, JobRunner& runner,
               OnEnded on_ended)
        : host_(host),
          driver_(driver),
          circuits_(circuits),
          jobs_(jobs),
          runner_(runner),
          on_ended_(std::move(on_ended)) {}

    /// Starts the stored jobs again, and fails those that cannot be.
    void restore(const std::vector<store::StoredJob>& jobs, const CircuitRegistry::Losses& lost_circuits);
    /// About once a second, offers the store the endings that it refused.
    void tick();
    [[nodiscard]] std::uint64_t unstored_endings() const { return refused_endings_; }
    [[nodiscard]] bool is_erasing_inputs() const { return erasures_ > 0; }

    void execute(const scheduler::PartitionProved& command);
    void execute(const scheduler::JobEnded& command);

    void add_job(store::StoredJob job, store::Then<store::Admitted> then) override;
    /// The ending must be a failure.
    void end_job(protocol::JobId job, store::Ending ending, store::Then<store::Nothing> then) override;
    void find_by_key(protocol::UserId user, std::string key,
                     store::Then<std::optional<store::Admitted>> then) override {
        host_.store->find_by_key(user, key, then);
    }
    void find_job(protocol::JobId job, store::Then<std::optional<store::FoundJob>> then) override;
    void list_jobs(store::JobQuery query, store::Then<std::vector<store::ListedJob>> then) override;
    void expire(std::uint64_t lifetime_ms, store::Then<std::uint64_t> then) override;
    void identify(store::Then<std::uint64_t> then) override { then(host_.epoch); }
    /// There is nothing to watch: the local queue announces every ending.
    void watch(std::vector<protocol::JobId>, store::Then<std::vector<protocol::JobId>> then) override {
        then(std::vector<protocol::JobId>());
    }

private:
    void store_and_start(const store::StoredJob& job, const std::vector<Blinding>& blindings,
                         const std::vector<protocol::SharedDescriptor>& open_inputs,
                         const store::Then<store::Admitted>& then);
    void add_progress(store::ListedJob& listed);
    void store_ending(protocol::JobId id);
    void erase_inputs(const std::string& inputs_name);

    Host& host_;
    SchedulerDriver& driver_;
    const CircuitTable& circuits_;
    JobTable& jobs_;
    JobRunner& runner_;
    OnEnded on_ended_;
    std::vector<protocol::JobId> endings_to_retry_;
    std::uint64_t refused_endings_ = 0, erasures_ = 0;
};

}  // namespace millrace::coordinator

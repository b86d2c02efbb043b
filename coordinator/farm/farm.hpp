#pragma once

#include "coordinator/farm/claimant.hpp"
#include "coordinator/jobs/job_runner.hpp"
#include "coordinator/jobs/job_service.hpp"
namespace millrace::coordinator {

/// A coordinator's part in a farm: it offers its circuits and devices to the shared queue, and serves its clients from
/// it.
class Farm final : private Claimant::Prover {
public:
    Farm(Host& host, SchedulerDriver& driver, CircuitTable& circuits, JobTable& claims, JobRunner& runner);

    [[nodiscard]] JobService& jobs() { return jobs_; }
    [[nodiscard]] Claimant& claimant() { return claimant_; }

    /// Call about once a second.
    void tick();
    /// If the job stood for a claim, its ending goes to the shared queue.
    void execute(const scheduler::JobEnded& command);

private:
    void on_scheduled();
    void record_lost_hosts();
    [[nodiscard]] store::ClaimRequest demand() const override;
    [[nodiscard]] store::Heartbeat describe() override;
    void drop_circuits_but(const std::vector<std::string>& needed_contents) override;
    [[nodiscard]] bool can_work() const override;
    [[nodiscard]] std::uint64_t proved_jobs() const override;
    [[nodiscard]] Descriptor create_input(const store::Claim& claim) const override;
    bool start(protocol::JobId id, const store::Claim& claim, protocol::SharedDescriptor input) override;
    void abandon(protocol::JobId id) override;
    [[nodiscard]] bool is_held_up(protocol::JobId id) const override { return driver_.scheduler().is_held_up(id); }

    /// The circuits that accept work, by content hash. A circuit may have several.
    [[nodiscard]] std::map<std::string, const CircuitRecord*> offers() const;

    Host& host_;
    SchedulerDriver& driver_;
    CircuitTable& circuits_;
    JobTable& claims_;
    JobRunner& runner_;
    std::unique_ptr<store::SharedQueue> queue_;
    JobService jobs_;
    Claimant claimant_;
    bool will_claim_ = false;
    std::set<std::string> lost_hosts_;
    /// The removed circuits that the heartbeat under way asks about.
    std::vector<protocol::CircuitId> leaving_;
};

}  // namespace millrace::coordinator

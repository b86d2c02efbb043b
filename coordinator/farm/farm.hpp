#pragma once

#include "common/config/config.hpp"
#include "coordinator/circuit_table.hpp"
#include "coordinator/farm/claimant.hpp"
#include "coordinator/farm/shared_jobs.hpp"
#include "coordinator/state_folder.hpp"

namespace millrace::coordinator {

/// A coordinator's part in a farm: it offers its circuits and devices to the shared queue, and serves its clients from
/// it.
class Farm final : private Claimant::Host {
public:
    /// What it sees of its coordinator, which outlives it.
    struct Home {
        const Config& config;
        const StateFolder& state;
        const scheduler::Scheduler& scheduler;
        CircuitTable& circuits;
        protocol::Epoch epoch;
        /// As in `Status`.
        std::function<std::string()> state_name;
        std::function<void(protocol::JobId, const store::StoredJob&, const std::vector<Blinding>&,
                           protocol::SharedDescriptor)>
            start_job;
        std::function<void(scheduler::Event)> feed;
    };

    Farm(EventLoop& loop, Home home);

    [[nodiscard]] store::JobStore& store() { return *queue_; }
    [[nodiscard]] SharedJobs& jobs() { return jobs_; }
    [[nodiscard]] Claimant& claimant() { return claimant_; }

    /// About once a second.
    void tick();
    /// After any event of the scheduler's.
    void on_scheduled();

private:
    [[nodiscard]] store::Appetite appetite() const override;
    [[nodiscard]] store::Beat describe() override;
    void drop_circuits_but(const std::vector<std::string>& needed_contents) override;
    [[nodiscard]] bool can_work() const override;
    [[nodiscard]] std::uint64_t proved_jobs() const override;
    [[nodiscard]] Descriptor create_input(const store::Claim& claim) const override;
    bool start(protocol::JobId id, const store::Claim& claim, protocol::SharedDescriptor input) override;
    void abandon(protocol::JobId id) override;
    [[nodiscard]] bool is_held_up(protocol::JobId id) const override { return home_.scheduler.is_held_up(id); }

    /// The circuits that take work, by each content that they have.
    [[nodiscard]] std::map<std::string, const CircuitRecord*> offers() const;

    EventLoop& loop_;
    Home home_;
    std::unique_ptr<store::SharedQueue> queue_;
    SharedJobs jobs_;
    Claimant claimant_;
    bool will_claim_ = false;
    /// The removed circuits that the beat under way asks about.
    std::vector<protocol::CircuitId> leaving_;
};

}  // namespace millrace::coordinator

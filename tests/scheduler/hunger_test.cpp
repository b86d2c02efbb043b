#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

class InAFarm : public Rig {
protected:
    [[nodiscard]] std::optional<Priority> lowest_wanted() const {
        const auto hunger = scheduler_->hunger_for(circuit);
        return hunger ? std::optional(hunger->lowest) : std::nullopt;
    }

    void produce(JobId job) {
        feed(JobSubmitted{.job = job, .circuit = circuit, .partitions = {{"produced", {}}}, .produced = true});
        feed(LeaseWanted{{job, 0, 0}, 1});
        feed(Committed{command<GrantLease>().lease.task, 1, 100});
    }
};

TEST_F(InAFarm, AnIdleHostWantsOnePartitionForEachDevice) {
    start();
    EXPECT_EQ(lowest_wanted(), Priority::low);
    EXPECT_EQ(scheduler_->hunger_for(circuit).value().partitions, 1U);
    join_and_load(other_gpu, "GPU-b");
    EXPECT_EQ(scheduler_->hunger_for(circuit).value().partitions, 2U);
}

TEST_F(InAFarm, ABusyHostWantsOnlyWhatWouldGoAheadOfItsWork) {
    start();
    submit(first_claim_id, Priority::normal, 3);
    EXPECT_EQ(lowest_wanted(), Priority::high);
    submit(first_claim_id + 1, Priority::critical);
    EXPECT_EQ(lowest_wanted(), std::nullopt);
    for (unsigned partition = 0; partition < 4; ++partition) {
        synthesise();
        prove(gpu);
    }
    EXPECT_EQ(lowest_wanted(), Priority::low);
}

TEST_F(InAFarm, AClaimGetsItsTurnUnderAFloodOfTheHostsOwnProducers) {
    start();
    JobId next = 1;
    while (next <= 3) produce(next++);
    submit(first_claim_id);
    for (; next <= 24; ++next) {
        if (const auto synthesis = find_order<Synthesise>(synth)) {
            report(synth, WantSegments{synthesis->task});
            report(synth, Filled{order<Lease>(synth).task, 1, 100});
        }
        produce(next);
        if (prove(gpu).task.job == first_claim_id) break;
    }
    EXPECT_GT(next, 16U) << "the producers never kept it waiting";
    EXPECT_LE(next, 24U);
}

}  // namespace
}  // namespace millrace::scheduler

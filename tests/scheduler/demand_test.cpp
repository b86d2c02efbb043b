#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

class InAFarm : public Rig {
protected:
    [[nodiscard]] std::optional<Priority> lowest_wanted() const {
        const auto demand = scheduler_->demand_for(circuit);
        return demand ? std::optional(demand->lowest) : std::nullopt;
    }

    void produce(JobId job) {
        feed(JobSubmitted{
            .job = job, .circuit = circuit, .partitions = {{"produced", {}}}, .origin = JobOrigin::producer});
        feed(LeaseWanted{{job, 0, 0}, 1});
        feed(Committed{command<GrantLease>().lease.task, 1, 100});
    }
};

TEST_F(InAFarm, AnIdleHostWantsOnePartitionForEachDevice) {
    start();
    EXPECT_EQ(lowest_wanted(), Priority::low);
    EXPECT_EQ(scheduler_->demand_for(circuit).value().partitions, 1U);
    join_and_load(other_gpu, "GPU-b");
    EXPECT_EQ(scheduler_->demand_for(circuit).value().partitions, 2U);
}

TEST_F(InAFarm, ABusyHostWantsOnlyWhatWouldGoAheadOfItsWork) {
    start();
    submit(1000, Priority::normal, 3);
    EXPECT_EQ(lowest_wanted(), Priority::high);
    submit(1001, Priority::critical);
    EXPECT_EQ(lowest_wanted(), std::nullopt);
    for (unsigned partition = 0; partition < 4; ++partition) {
        synthesise();
        prove(gpu);
    }
    EXPECT_EQ(lowest_wanted(), Priority::low);
}

TEST_F(InAFarm, AClaimTakesItsPlaceByItsArrivalAndNotByItsId) {
    start();
    JobId next = 1;
    while (next <= 3) produce(next++);
    submit(1000);
    for (; next <= 24; ++next) {
        if (const auto synthesis = find_order<Synthesise>(synth)) {
            report(synth, WantSegments{synthesis->task});
            report(synth, Filled{order<Lease>(synth).task, 1, 100});
        }
        produce(next);
        if (prove(gpu).task.job == 1000) break;
    }
    EXPECT_EQ(next, 7U) << "only the three earlier jobs go first";
}

}  // namespace
}  // namespace millrace::scheduler

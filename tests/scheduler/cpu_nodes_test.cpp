#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

/// A CPU worker on each of two nodes. A copy of the key takes 5 MiB, the matrices 1 and a partition 3.
class CpuNodes : public Rig {
protected:
    void start_with(std::uint64_t mebibytes) {
        set_budget(mebibytes);
        join(synth, "", 1, 0);
        join(gpu, "cpu", 1, 0);
        join(other_gpu, "cpu", 1, 1);
        add(circuit);
    }

    /// Returns how many workers were given the key.
    unsigned add(CircuitId id) {
        feed(CircuitAdded{id, needs, "circuit.zkey", std::nullopt});
        report(synth, MatricesBuilt{order<BuildMatrices>(synth).circuit});
        unsigned copies = 0;
        for (const WorkerId worker : {gpu, other_gpu}) {
            if (!find_order<LoadKey>(worker)) continue;
            report(worker, KeyLoaded{id});
            ++copies;
        }
        EXPECT_EQ(command<CircuitReady>().circuit, id);
        return copies;
    }
};

TEST_F(CpuNodes, EachProvesOnItsOwnCoresUnlessThereIsOnlyOnePartition) {
    start_with(64);
    submit(1, Priority::normal, 2);
    synthesise();
    synthesise();
    for (const WorkerId worker : {gpu, other_gpu}) EXPECT_FALSE(prove(worker).on_all_nodes);
    submit(2);
    synthesise();
    EXPECT_TRUE(prove(gpu).on_all_nodes);
}

TEST_F(CpuNodes, OneTakesAllTheCoresIfTheBudgetHoldsOnlyOneKey) {
    start_with(12);
    submit(1, Priority::normal, 2);
    synthesise();
    EXPECT_TRUE(prove(gpu).on_all_nodes);
}

TEST_F(CpuNodes, ASecondCopyOfAKeyGivesWayToAnotherCircuitsFirst) {
    start_with(16);
    EXPECT_EQ(add(2), 1U);
    EXPECT_EQ(order<DropCircuit>(other_gpu).circuit, circuit);
    EXPECT_FALSE(find_command<CircuitEvicted>());
}

}  // namespace

}  // namespace millrace::scheduler

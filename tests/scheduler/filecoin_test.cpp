#include "tests/scheduler/rig.hpp"

namespace millrace::scheduler {
namespace {

class FilecoinCircuit : public Rig {
protected:
    void prepare(std::uint64_t segments) {
        join(synth);
        feed(CircuitAdded{
            .circuit = circuit, .needs = {.segments = 1}, .key_name = "porep.params", .filecoin = "porep-32g"});
        report(synth, MatricesBuilt{order<BuildMatrices>(synth).circuit, 0, segments});
    }

    /// Takes the pending synthesis to its end.
    bool was_urgent() {
        const auto asked = order<Synthesise>(synth);
        report(synth, WantSegments{asked.task});
        report(synth, Filled{order<Lease>(synth).task, 1, 100});
        return asked.urgent;
    }
};

TEST_F(FilecoinCircuit, LeasesWhatItsPreparationReported) {
    prepare(33);
    join_and_load(gpu, "GPU-a");
    submit(1);
    EXPECT_EQ(lease().segments.size(), 33);
}

TEST_F(FilecoinCircuit, FailsIfThatIsMoreThanTheBudget) {
    set_budget(32);
    prepare(33);
    EXPECT_THAT(command<CircuitFailed>().failure.message, ::testing::HasSubstr("not enough memory"));
}

TEST_F(FilecoinCircuit, IsUrgentWhileADeviceWaitsOrAtAHighPriority) {
    prepare(2);
    join_and_load(gpu, "GPU-a", 3);
    submit(1, Priority::normal, 2);
    EXPECT_TRUE(was_urgent());
    EXPECT_FALSE(was_urgent());
    submit(2, Priority::high, 2);
    EXPECT_TRUE(was_urgent());
    EXPECT_TRUE(was_urgent());
}

}  // namespace
}  // namespace millrace::scheduler

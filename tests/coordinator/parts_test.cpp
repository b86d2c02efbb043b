#include "tests/coordinator/parts.hpp"

namespace millrace::coordinator {
namespace {

using namespace protocol;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using RequestRights = Parts;
using CircuitLife = Parts;
using JobAdmission = Parts;
using LocalJobs = Parts;
using WorkerLife = Parts;

TEST_F(RequestRights, OnlyAnAdministratorChangesTheCluster) {
    for (const Request& request :
         std::vector<Request>{AddCircuit{}, RemoveCircuit{}, Preload{}, Evict{}, Drain{}, Reload{}, AskTimeline{}}) {
        EXPECT_THAT([&] { rights_.check(request, client_.call(1)); }, ThrowsMessage<Refusal>(HasSubstr("only root")))
            << request.index();
        EXPECT_NO_THROW(rights_.check(request, client_.call(0)));
    }
    EXPECT_NO_THROW(rights_.check(Submit{}, client_.call(1)));
}

TEST_F(RequestRights, TheGatewayIsNoAdministratorEvenWhenItActsForRoot) {
    ASSERT_TRUE(rights_.identify(client_.connection).is_admin);
    Rights::serve(AsGateway{0}, client_.call());
    const Call call = rights_.identify(client_.connection);
    EXPECT_FALSE(call.is_admin);
    EXPECT_NO_THROW(rights_.check(Submit{}, call));
    for (const Request& request : std::vector<Request>{AddCircuit{}, Drain{}, Enlist{}, AsGateway{1}, AskTimeline{}})
        EXPECT_THROW(rights_.check(request, call), Refusal) << request.index();
    EXPECT_THROW(Rights::check_may_preload({.name = "tiny"}, call), Refusal);
    EXPECT_NO_THROW(Rights::check_may_preload({.filecoin = "porep-2k"}, call));
}

TEST_F(CircuitLife, ARemovedCircuitFreesItsNameAtOnceButStaysForItsJobs) {
    add_circuit();
    const CircuitId id = circuits_.at("tiny").id;
    const std::string job = std::get<Accepted>(submit()).job;
    serve(circuit_requests_, RemoveCircuit{"tiny"}, client_.call(0));
    client_.answer<Done>();
    EXPECT_EQ(std::get<Failure>(submit()).reason, Reason::no_such_circuit);
    EXPECT_NE(circuits_.find(id), nullptr);
    serve(router_, Cancel{job}, client_.call());
    EXPECT_EQ(circuits_.find(id), nullptr);
}

TEST_F(CircuitLife, AHeldCircuitIsDroppedWhenTheHoldEnds) {
    add_circuit();
    const CircuitId id = circuits_.at("tiny").id;
    auto hold = registry_.hold(id);
    registry_.remove(circuits_.at(id));
    settle();
    EXPECT_NE(circuits_.find(id), nullptr);
    hold.reset();
    settle();
    EXPECT_EQ(circuits_.find(id), nullptr);
}

TEST_F(CircuitLife, ProversThatBringTheSameKeyShareOneCircuit) {
    TestClient other(loop_);
    for (const TestClient* prover : {&client_, &other}) serve(finder_, FindCircuit{key_}, prover->call(0, {key_}));
    ASSERT_EQ(circuits_.named().size(), 1U);
    EXPECT_FALSE(client_.reply());
    registry_.execute(scheduler::CircuitReady{circuits_.named().front()->id});
    EXPECT_EQ(client_.answer<CircuitStatus>().name, other.answer<CircuitStatus>().name);
}

TEST_F(JobAdmission, ARepeatIsAnsweredEvenWhenNewJobsAreRefused) {
    add_circuit();
    host_.config.max_queued_partitions = 1;
    const Submit request{.circuit = "tiny", .idempotency_key = "mine"};
    const auto first = std::get<Accepted>(submit(request));
    EXPECT_EQ(std::get<Failure>(submit()).reason, Reason::queue_full);
    host_.draining = true;
    EXPECT_EQ(std::get<Failure>(submit()).reason, Reason::draining);
    const auto again = std::get<Accepted>(submit(request));
    EXPECT_EQ(again.job, first.job);
    EXPECT_FALSE(again.is_new);
    EXPECT_EQ(scheduled_jobs(), 1U);
    EXPECT_FALSE(admission_.is_busy());
}

TEST_F(JobAdmission, AJobThatIsOnlyInMemoryEndsWithItsClientButAStoredOneDoesNot) {
    add_circuit();
    submit();
    submit({.circuit = "tiny", .in_memory = true});
    ASSERT_EQ(scheduled_jobs(), 2U);
    producers_.on_client_left(client_.connection.get());
    EXPECT_EQ(scheduled_jobs(), 1U);
}

TEST_F(JobAdmission, AProducerThatLeavesBeforeItIsAnsweredLeavesNoJob) {
    add_circuit();
    admission_.serve(Produce{.circuit = "tiny", .partitions = 2}, TestClient(loop_).call());
    settle();
    EXPECT_EQ(driver_.scheduler().load().failed_jobs, 1U);
    EXPECT_EQ(scheduled_jobs(), 0U);
}

TEST_F(LocalJobs, AWaiterHearsOfACancellationAndALaterOneReadsItFromTheStore) {
    add_circuit();
    const std::string job = std::get<Accepted>(submit()).job;
    TestClient waiter(loop_);
    serve(router_, AwaitJob{job}, waiter.call());
    serve(router_, Cancel{job}, client_.call(2));
    EXPECT_EQ(client_.refusal(), Reason::no_such_job);
    serve(router_, AskProgress{job}, waiter.call());
    EXPECT_EQ(waiter.answer<Progress>().stage, "loading the key");
    serve(router_, Cancel{job}, client_.call(0));
    client_.answer<Done>();
    EXPECT_EQ(waiter.refusal(), Reason::cancelled);
    EXPECT_EQ(jobs_.find(jobs_.id_of(job)), nullptr);
    serve(router_, AwaitJob{job}, waiter.call());
    EXPECT_EQ(waiter.refusal(), Reason::cancelled);
}

TEST_F(LocalJobs, NoClientCanReachAClaim) {
    add_circuit();
    runner_.start({.id = 77,
                   .user = 1,
                   .circuit = circuits_.at("tiny").id,
                   .origin = JobOrigin::claim,
                   .input_names = {"its input"}},
                  {});
    serve(router_, AwaitJob{jobs_.public_id(77)}, client_.call());
    serve(router_, Cancel{jobs_.public_id(77)}, client_.call(0));
    serve(producers_, AskLease{jobs_.public_id(77)}, client_.call());
    for (int asked = 0; asked < 3; ++asked) EXPECT_EQ(client_.refusal(), Reason::no_such_job);
    EXPECT_EQ(scheduled_jobs(), 1U);
}

TEST_F(WorkerLife, AnEnlistedWorkerIsListedAndCanBeDrainedByItsPid) {
    workers_.serve(Enlist{Role::gpu}, client_.call());
    EXPECT_EQ(client_.answer<Welcome>().epoch, host_.epoch);
    EXPECT_EQ(workers_.statuses().at(0).state, "starting");
    driver_.feed(scheduler::WorkerReported{1, Ready{"GPU-a", "a model", 1}});
    workers_.set_drained(::getpid(), true);
    EXPECT_EQ(workers_.statuses().at(0).state, "drained");
    EXPECT_THAT([&] { workers_.set_drained(1, true); }, ThrowsMessage<Error>(HasSubstr("no worker has pid 1")));
}

}  // namespace
}  // namespace millrace::coordinator

#include "client/client.hpp"
#include "common/http_settings/listen_address.hpp"
#include "common/protocol/codec.hpp"
#include "common/protocol/gateway_link.hpp"
#include "tests/http/served.hpp"

namespace millrace::testing {
namespace {

using Gateway = Served;

bool is_forbidden(const std::function<void()>& request) {
    try {
        request();
    } catch (const protocol::Refusal& refusal) {
        return refusal.reason() == protocol::Reason::forbidden;
    }
    return false;
}

TEST_F(Gateway, RunsOnlyIfThereIsAnAddressToListenOn) {
    up();
    EXPECT_EQ(gateway_pid(), 0);
}

TEST_F(Gateway, IsNoAdministratorEvenWhenItActsForOne) {
    serve();
    const std::string job = submit({"tiny", tiny_.witness});
    const protocol::Address address(cluster_);
    client::Client for_nobody(address, {}, protocol::AsGateway{}),
        for_us(address, {}, protocol::AsGateway{::geteuid()});
    for (client::Client* gateway : {&for_nobody, &for_us}) {
        EXPECT_EQ(gateway->describe_circuit("tiny").name, "tiny");
        EXPECT_TRUE(is_forbidden([&] { gateway->drain({}); }));
        EXPECT_TRUE(is_forbidden([&] { gateway->reload(); }));
        EXPECT_TRUE(is_forbidden([&] { gateway->remove_circuit("tiny"); }));
        EXPECT_TRUE(is_forbidden([&] { gateway->evict("tiny"); }));
        EXPECT_TRUE(is_forbidden([&] { gateway->preload("tiny"); }));
    }
    EXPECT_THAT(for_nobody.timeline(), ::testing::HasSubstr("CLUSTER_START"));
    EXPECT_TRUE(is_forbidden([&] { for_nobody.await_job(job); }));
    EXPECT_TRUE(is_forbidden([&] { for_us.timeline(); }));
    EXPECT_EQ(for_us.list_jobs({.with_finished = true}).size(), 1);
}

TEST_F(Gateway, MustSayWhatItIsInItsFirstRequest) {
    serve();
    for (const protocol::Request& first : {protocol::Request{protocol::AskStatus{}}, {protocol::AsGateway{}}}) {
        protocol::Channel channel(protocol::Address(cluster_).connect());
        channel.send(protocol::encode(first));
        if (std::holds_alternative<protocol::AskStatus>(first)) channel.receive();
        channel.send(protocol::encode(protocol::Request{protocol::AsGateway{0}}));
        const auto reply = protocol::decode<protocol::Reply>(channel.receive().value().bytes);
        EXPECT_EQ(std::get<protocol::Failure>(reply).reason, protocol::Reason::forbidden);
    }
}

TEST_F(Gateway, LosesNeitherAJobNorAReloadWhenItIsKilled) {
    serve();
    configure(fmt::format("http_listen: {}\nhttp_max_upload: 1 KiB\n", port_.number));
    ASSERT_TRUE(succeeded(run({"config", "reload"})));
    const std::string large(2048, 'x');
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", large).error(), "413 too_large");
    const pid_t coordinator = status().coordinator_pid, first = gateway_pid();
    const std::string job = path_of(post_tiny());
    ASSERT_NE(first, 0);
    ::kill(first, SIGKILL);
    ASSERT_TRUE(
        eventually([&] { return !is_running(first) && protocol::gateway_listens(protocol::Address(cluster_)); }));
    EXPECT_EQ(get(job + "/proof?wait=100s").status, 200);
    EXPECT_EQ(post("/v1/jobs?circuit=tiny", large).error(), "413 too_large");
    EXPECT_EQ(status().coordinator_pid, coordinator);
}

TEST_F(Gateway, OutlastsASignalToTheWholeGroupAndHoldsNobodyUpWhenItStalls) {
    serve();
    const pid_t gateway = gateway_pid();
    ASSERT_NE(gateway, 0);
    ::kill(gateway, SIGTERM);
    ::kill(gateway, SIGSTOP);
    protocol::Channel channel(protocol::Address(cluster_).connect());
    channel.send(protocol::encode(protocol::Request{protocol::Reload{}}));
    channel.send(protocol::encode(protocol::Request{protocol::AskStatus{}}));
    EXPECT_TRUE(
        std::holds_alternative<protocol::Status>(protocol::decode<protocol::Reply>(channel.receive().value().bytes)));
    ::kill(gateway, SIGCONT);
    EXPECT_EQ(get(path_of(post_tiny()) + "/proof?wait=100s").status, 200);
    EXPECT_EQ(gateway_pid(), gateway);
}

TEST_F(Gateway, GoesOnCountingAcrossARestartOfTheCoordinator) {
    serve();
    const std::string partitions = R"(device_partitions_total{device="cpu"})";
    for (int count = 0; count < 3; ++count) ASSERT_EQ(get(path_of(post_tiny()) + "/proof?wait=100s").status, 200);
    ASSERT_TRUE(eventually([&] { return metric(partitions) == 3; }));
    const pid_t coordinator = status().coordinator_pid, gateway = gateway_pid();
    ::kill(coordinator, SIGKILL);
    ASSERT_TRUE(eventually([&] { return !is_running(coordinator); }));
    ASSERT_EQ(get(path_of(post_tiny()) + "/proof?wait=100s").status, 200);
    EXPECT_TRUE(eventually([&] { return metric(partitions) == 4; }));
    EXPECT_EQ(metric(R"(http_responses_total{code="202"})"), 4);
    EXPECT_EQ(gateway_pid(), gateway);
}

TEST_F(Gateway, TriesAgainForAPortThatIsTaken) {
    std::optional<Descriptor> taken = http::listen_on_port({"127.0.0.1", port_.number}, "the test");
    serve();
    taken.reset();
    EXPECT_TRUE(eventually([&] {
        try {
            return get("/health").status == 200;
        } catch (const std::exception&) {
            return false;
        }
    }));
}

}  // namespace
}  // namespace millrace::testing

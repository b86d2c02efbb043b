#include "common/grpc_settings/settings.hpp"

#include <gmock/gmock.h>

#include "common/base/error.hpp"

namespace millrace::rpc {
namespace {

bool admits(const std::string& network, const std::string& address) {
    return Network::parse(network).contains(Network::parse(address).first);
}

TEST(GrpcSettings, ANetworkHoldsTheAddressesWithItsPrefix) {
    EXPECT_TRUE(admits("10.0.0.5", "10.0.0.5"));
    EXPECT_FALSE(admits("10.0.0.5", "10.0.0.4"));
    EXPECT_TRUE(admits("10.0.2.0/23", "10.0.3.255"));
    EXPECT_FALSE(admits("10.0.2.0/23", "10.0.4.0"));
    EXPECT_TRUE(admits("fd00::/8", "fd12::1"));
    EXPECT_FALSE(admits("0.0.0.0/0", "fd12::1"));
    EXPECT_FALSE(admits("::/0", "10.0.0.5"));
}

TEST(GrpcSettings, TcpNeedsAListAndASocketAnAbsolutePath) {
    EXPECT_EQ(load_settings({.grpc_listen = "unix:///run/a.sock"}).socket_path, "/run/a.sock");
    EXPECT_EQ(load_settings({.grpc_listen = "9820", .grpc_allow = "::1, 10.0.0.0/8 127.0.0.1"}).allowed.size(), 3);
    const std::vector<std::array<std::string, 3>> mistakes{
        {"9820", "", "list their addresses in grpc_allow"},
        {"9820", "10.0.0.0/33", "is not an IP address"},
        {"9820", "10.0.0.0/", "is not an IP address"},
        {"9820", "sealer-1", "is not an IP address"},
        {"sealer-1:9820", "::1", "grpc_listen"},
        {"unix://a.sock", "", "an absolute path"},
        {"/run/a.sock", "", "an absolute path"},
        {"unix:///" + std::string(107, 'a'), "", "at most 107 bytes"},
        {"unix:///run/a.sock", "::1", "grpc_allow is for TCP"}};
    for (const auto& mistake : mistakes) {
        const Config config{.grpc_listen = mistake[0], .grpc_allow = mistake[1]};
        EXPECT_THAT([&] { load_settings(config); }, ::testing::ThrowsMessage<Error>(::testing::HasSubstr(mistake[2])));
    }
}

}  // namespace
}  // namespace millrace::rpc

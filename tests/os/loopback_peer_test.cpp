#include "common/os/loopback_peer.hpp"

#include <gtest/gtest.h>
#include <netdb.h>
#include <unistd.h>

#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

class LoopbackPeer : public ::testing::TestWithParam<const char*> {};

TEST_P(LoopbackPeer, IsItsOwnerOnlyWhileItsEndIsOpen) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    ASSERT_EQ(::getaddrinfo(GetParam(), "0", &hints, &found), 0);
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> address(found, ::freeaddrinfo);
    const Descriptor listener(::socket(found->ai_family, SOCK_STREAM, 0));
    if (::bind(listener.get(), found->ai_addr, found->ai_addrlen) != 0) GTEST_SKIP() << "this host lacks the address";
    ASSERT_EQ(::listen(listener.get(), 1), 0);
    ASSERT_EQ(::getsockname(listener.get(), found->ai_addr, &found->ai_addrlen), 0);
    Descriptor client(::socket(found->ai_family, SOCK_STREAM, 0));
    // As `curl --interface lo` does. Older kernels let only root.
    ::setsockopt(client.get(), SOL_SOCKET, SO_BINDTODEVICE, "lo", 2);
    ASSERT_EQ(::connect(client.get(), found->ai_addr, found->ai_addrlen), 0);
    const Descriptor server(::accept(listener.get(), nullptr, nullptr));

    EXPECT_EQ(loopback_peer(server.get()), ::geteuid());
    ::shutdown(client.get(), SHUT_WR);
    EXPECT_EQ(loopback_peer(server.get()), ::geteuid());
    client = {};
    EXPECT_EQ(loopback_peer(server.get()), std::nullopt);
}

INSTANTIATE_TEST_SUITE_P(Families, LoopbackPeer, ::testing::Values("127.0.0.1", "::1"));

}  // namespace
}  // namespace millrace

#include "common/protocol/channel.hpp"

#include <gmock/gmock.h>
#include <sys/stat.h>

#include <thread>

#include "common/os/mapped_file.hpp"
#include "common/os/process_setup.hpp"
#include "common/os/shared_memory.hpp"
#include "common/os/unix_socket.hpp"
#include "common/protocol/address.hpp"
#include "tests/support/cases.hpp"

namespace millrace::protocol {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
namespace fs = std::filesystem;

struct Link {
    explicit Link(const Address& address = Address::make_private(), Channel::Limits limits = {})
        : listeners(address), near(address.connect()), far(accept_from(listeners.requests()), limits) {}

    Listeners listeners;
    std::optional<Channel> near;
    Channel far;
};

TEST(Channel, KeepsLargeFramesAndManyDescriptorsTogetherAndInOrder) {
    set_up_process();
    Link link;
    const std::string large(3'000'000, 'x');
    std::vector<SharedDescriptor> files;
    while (files.size() < max_descriptors_per_write + 2)
        files.push_back(share(SharedMemory::create("test", files.size() + 1)));
    const std::jthread sender([&] {
        link.near->send(large, files);
        link.near->send("");
        link.near->send("last", {files.back()});
    });

    const Frame first = link.far.receive().value(), second = link.far.receive().value(),
                third = link.far.receive().value();
    EXPECT_TRUE(first.bytes == large);
    ASSERT_EQ(first.descriptors.size(), files.size());
    for (std::size_t index = 0; index < files.size(); ++index) {
        EXPECT_EQ(FileStamp::of(first.descriptors[index]).size_bytes, index + 1);
    }
    EXPECT_TRUE(second.bytes.empty() && second.descriptors.empty());
    EXPECT_EQ(third.bytes, "last");
    EXPECT_EQ(FileStamp::of(third.descriptors.at(0)).size_bytes, files.size());
}

TEST(Channel, DeliversWhatWasSentBeforeThePeerClosed) {
    Link link;
    link.near->send("farewell");
    link.near.reset();
    EXPECT_EQ(link.far.receive().value().bytes, "farewell");
    EXPECT_FALSE(link.far.receive());
    EXPECT_NO_THROW(link.far.send("to nobody"));
}

TEST(Channel, RefusesAFrameOverItsLimitFromTheHeaderAlone) {
    Link link(Address::make_private(), {.bytes = 1000});
    link.near->queue(std::string(8'000'000, 'x'));
    EXPECT_FALSE(link.near->flush());
    EXPECT_THAT([&] { link.far.receive(); }, ThrowsMessage<Error>(HasSubstr("too large")));
}

TEST(Address, ReachesAFolderWhosePathIsTooLongForASocket) {
    const testing::ScratchFolder scratch;
    Link link(Address(scratch / std::string(200, 'x')));
    link.near->send("hello");
    EXPECT_EQ(link.far.receive().value().bytes, "hello");
}

TEST(Address, AdmitsOneClusterToAFolderAndOnlyItsUserToTheSockets) {
    const testing::ScratchFolder scratch;
    const Address address(scratch / "cluster");
    fs::create_directories(address.socket_folder());
    fs::permissions(address.socket_folder(), fs::perms::all);
    {
        const Listeners first(address);
        EXPECT_EQ(fs::status(address.socket_folder()).permissions(), fs::perms::owner_all);
        EXPECT_THAT([&] { const Listeners second(address); }, ThrowsMessage<Error>(HasSubstr("already running")));
        EXPECT_TRUE(address.connect());
    }
    EXPECT_TRUE(fs::is_empty(address.socket_folder()));
    EXPECT_THAT([&] { (void)address.connect(); }, ThrowsMessage<Error>(HasSubstr("no cluster is running")));
}

}  // namespace
}  // namespace millrace::protocol

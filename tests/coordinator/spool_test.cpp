#include "common/storage/spool.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>

#include "coordinator/requests/outbox.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

std::string content_of(const Spool::Entry& entry) {
    std::string bytes;
    while (bytes.size() < entry.size_bytes()) bytes += entry.piece_at(bytes.size());
    return bytes;
}

TEST(Spool, KeepsEachAnswerWholeWhileOthersComeAndGo) {
    const ScratchFolder scratch;
    const PrivateFolder folder(scratch / "state");
    const auto spool = std::make_shared<Spool>(&folder, Spool::piece_bytes);
    std::mt19937_64 random(1);
    std::array<std::pair<std::string, std::unique_ptr<const Spool::Entry>>, 8> held;
    for (int round = 0; round < 300; ++round) {
        auto& [bytes, entry] = held[random() % held.size()];
        EXPECT_TRUE(!entry || content_of(*entry) == bytes);
        bytes.resize(random() % (3 * Spool::piece_bytes));
        for (char& byte : bytes) byte = static_cast<char>(random());
        entry = spool->hold(bytes);
    }
    EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(Spool, WithoutItsDiskHoldsWhatFitsOrOneLargerAnswer) {
    const ScratchFolder scratch;
    const PrivateFolder folder(scratch / "state");
    std::filesystem::remove(folder.path());
    const auto spool = std::make_shared<Spool>(&folder, 4);
    auto entry = spool->hold("larger");
    EXPECT_EQ(content_of(*entry), "larger");
    EXPECT_THROW(spool->hold("a"), Error);
    entry.reset();
    entry = spool->hold("ab");
    EXPECT_EQ(content_of(*spool->hold("cd")), "cd");
    EXPECT_THROW(spool->hold("cde"), Error);
}

TEST(Outbox, KeepsTheOrderOfAllKindsOfFrameAndRefusesAnEndlessBacklog) {
    std::array<int, 2> ends{};
    ASSERT_EQ(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()), 0);
    protocol::Channel ours{Descriptor(ends[0])}, theirs{Descriptor(ends[1])};
    coordinator::Outbox outbox(std::make_shared<Spool>(nullptr));
    const std::vector<std::string> sent{"small", std::string(mebibyte, 'x'), "with a file", "behind"};
    for (const std::string& bytes : sent) {
        std::vector<protocol::SharedDescriptor> files;
        if (bytes == "with a file") files.push_back(protocol::share(ours.socket().duplicate()));
        outbox.add(bytes, std::move(files));
    }
    std::vector<std::string> received;
    for (bool is_flushed = false; !is_flushed;) {
        is_flushed = outbox.flush(ours);
        while (const auto frame = theirs.try_receive()) {
            received.push_back(frame->bytes);
            EXPECT_EQ(frame->descriptors.size(), frame->bytes == "with a file" ? 1U : 0U);
        }
    }
    EXPECT_TRUE(received == sent);
    EXPECT_TRUE(fails_with(Fault::input, "unread", [&] {
        for (int count = 0; count < 2000; ++count) outbox.add("unread", {});
    }));
}

}  // namespace
}  // namespace millrace::testing

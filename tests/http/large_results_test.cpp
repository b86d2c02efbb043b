#include <poll.h>

#include <fstream>

#include "common/base/units.hpp"
#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/codec.hpp"
#include "tests/http/served.hpp"
#include "tests/integration/polynomial_cases.hpp"

namespace millrace::testing {
namespace {

/// A job whose result has 4 MiB, and 8 MiB as JSON. Its readers would hold 480 MiB if each had a copy.
class LargeResults : public Served {
protected:
    static constexpr std::size_t commitments = 1 << 16, readers = 60;
    static constexpr std::uint64_t max_growth_bytes = 200 * mebibyte;

    void SetUp() override {
        serve();
        ASSERT_TRUE(succeeded(run({"circuit", "add", "kzg", small_ptau("bn254")})));
        peak_at_start_bytes_ = peak_bytes();
    }

    [[nodiscard]] std::string submit_large() const {
        // The period is odd, so that a piece of the result in the wrong place shows.
        std::string scalars(32 * commitments, '\0');
        for (std::size_t index = 0; index < commitments; ++index)
            scalars[32 * index + 31] = static_cast<char>(index % 251);
        return post("/v1/jobs?circuit=kzg&length=1&check=false", scalars).at({"job"});
    }

    [[nodiscard]] protocol::Channel ask_on_socket(const std::string& job) const {
        protocol::Channel channel(protocol::Address(cluster_).try_connect());
        channel.send(protocol::encode(protocol::Request{protocol::AwaitJob{job}}));
        return channel;
    }

    void expect_bounded_memory() const {
        // A sanitizer keeps memory of its own.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
        EXPECT_LT(peak_bytes() - peak_at_start_bytes_, max_growth_bytes);
#endif
    }

private:
    [[nodiscard]] std::uint64_t peak_bytes() const {
        return peak_bytes_of(status().coordinator_pid) + peak_bytes_of(gateway_pid());
    }

    static std::uint64_t peak_bytes_of(pid_t pid) {
        std::ifstream fields(fmt::format("/proc/{}/status", pid));
        for (std::string word; fields >> word && word != "VmHWM:";) continue;
        std::uint64_t kibibytes = 0;
        EXPECT_TRUE(fields >> kibibytes);
        return kibibytes * kibibyte;
    }

    std::uint64_t peak_at_start_bytes_ = 0;
};

TEST_F(LargeResults, SlowReadersOverHttpTakeBoundedMemoryAndHoldUpNobody) {
    std::vector<WebConnection> slow;
    std::string result;
    {
        const StoppedProcess held = hold_jobs();
        result = "/v1/jobs/" + submit_large() + "/result?wait=200s";
        while (slow.size() < readers) slow.push_back(std::move(connect().send(request_head("GET " + result))));
    }
    // Each now has a response under way, and reads no more of it.
    for (WebConnection& connection : slow) ASSERT_EQ(connection.receive(false).status, 200);

    const WebReply whole = get(result);
    EXPECT_EQ(whole.at({"commitments", std::to_string(commitments - 1)}),
              whole.at({"commitments", std::to_string((commitments - 1) % 251)}));
    EXPECT_EQ(get(path_of(post_tiny()) + "/public?wait=100s").status, 200);
    for (WebConnection& connection : slow) EXPECT_TRUE(connection.receive_bytes(whole.body.size()) == whole.body);

    WebConnection& reused = slow.front();
    EXPECT_EQ(reused.send(request_head("HEAD " + result)).receive(false).head, whole.head);
    EXPECT_EQ(reused.send(request_head("GET /health")).receive().status, 200);
    expect_bounded_memory();
}

TEST_F(LargeResults, SlowReadersOnTheSocketTakeBoundedMemoryAndHoldUpNobody) {
    std::vector<protocol::Channel> slow;
    std::string job;
    {
        const StoppedProcess held = hold_jobs();
        job = submit_large();
        while (slow.size() < readers) slow.push_back(ask_on_socket(job));
    }
    const std::string first = ask_on_socket(job).receive().value().bytes;
    // These are answered from the store.
    while (slow.size() < 2 * readers) slow.push_back(ask_on_socket(job));
    for (const protocol::Channel& channel : slow) {
        pollfd entry{channel.socket().get(), POLLIN, 0};
        ASSERT_EQ(::poll(&entry, 1, -1), 1);
    }
    EXPECT_EQ(run({"result", job}).out.size(), commitments * 131);

    const auto commitments_in = [](const std::string& reply) {
        std::vector<std::vector<std::uint8_t>> batches;
        auto result = std::get<protocol::JobResult>(protocol::decode<protocol::Reply>(reply));
        for (protocol::PartitionProof& batch : result.proofs) batches.push_back(std::move(batch.bytes));
        return batches;
    };
    for (; !slow.empty(); slow.pop_back()) {
        // A small answer keeps its place behind the large one.
        slow.back().send(protocol::encode(protocol::Request{protocol::AskProgress{job}}));
        EXPECT_TRUE(commitments_in(slow.back().receive().value().bytes) == commitments_in(first));
        EXPECT_TRUE(std::holds_alternative<protocol::Progress>(
            protocol::decode<protocol::Reply>(slow.back().receive().value().bytes)));
    }
    expect_bounded_memory();
}

}  // namespace
}  // namespace millrace::testing

// The emulator must catch what it is there to catch. Each test plants a fault.
#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/kernels/warp.cuh"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

struct Probe {
    unsigned* mistakes;
    bool faulty;
};

/// Each warp reads another's word twice, and the second write needs a barrier before it.
void reuse_shared_memory(Probe probe) {
    auto* words = reinterpret_cast<unsigned*>(cuda::shared_bytes);
    for (unsigned round = 0; round < 2; ++round) {
        words[threadIdx.x] = round;
        __syncthreads();
        if (words[(threadIdx.x + cuda::warp_size) % blockDim.x] != round) ++*probe.mistakes;
        if (!probe.faulty) __syncthreads();
    }
}

void leave_before_a_vote(Probe probe) {
    if (probe.faulty && threadIdx.x == 5) return;
    cuda::any_lane(true);
}

void count_blocks_out_of_turn(Probe probe) {
    if (threadIdx.x == 0 && probe.mistakes[1]++ != blockIdx.x) ++*probe.mistakes;
}

class Emulator : public ::testing::Test {
protected:
    static unsigned mistakes_of(void (*kernel)(Probe), bool faulty,
                                const cuda::LaunchShape& shape = {dim3(8), 64, 256}) {
        emulator::reset({});
        const cuda::Stream stream;
        std::array<unsigned, 2> counts{};
        stream.launch<Probe>({kernel, "probe"}, shape, {counts.data(), faulty});
        stream.await();
        return counts[0];
    }
};

TEST_F(Emulator, ShowsSharedMemoryReusedWithoutABarrier) {
    EXPECT_EQ(mistakes_of(reuse_shared_memory, false), 0);
    EXPECT_GT(mistakes_of(reuse_shared_memory, true), 0);
}

TEST_F(Emulator, RunsBlocksOutOfOrder) { EXPECT_GT(mistakes_of(count_blocks_out_of_turn, true), 0); }

TEST_F(Emulator, FailsAKernelWhoseLaneMissesAVote) {
    EXPECT_THROW(mistakes_of(leave_before_a_vote, true), Error);
    EXPECT_THAT(emulator::take_violations(), ElementsAre(HasSubstr("never reach")));
    EXPECT_NO_THROW(mistakes_of(leave_before_a_vote, false));
}

TEST_F(Emulator, RefusesLaunchesPastTheLimits) {
    for (const cuda::LaunchShape& shape :
         {cuda::LaunchShape{dim3(0)}, {dim3(1, 65536)}, {dim3(1), 1025}, {dim3(1), 32, 48 * 1024 + 1}}) {
        EXPECT_THROW(mistakes_of(leave_before_a_vote, false, shape), Error);
    }
}

TEST_F(Emulator, ShowsNoiseToAStreamThatDoesNotWaitForAnother) {
    emulator::reset({});
    const cuda::Stream writer;
    const cuda::Stream reader;
    const cuda::Event written;
    cuda::Arena arena;
    const auto word = arena.plan<std::uint64_t>(1);
    arena.allocate("the test");
    writer.zero(word.data(), sizeof(std::uint64_t));
    writer.record(written);

    std::uint64_t seen = 0;
    reader.download(&seen, word.data(), sizeof(seen));
    EXPECT_NE(seen, 0);
    reader.follow(written);
    reader.download(&seen, word.data(), sizeof(seen));
    EXPECT_EQ(seen, 0);
}

TEST_F(Emulator, NoticesHostMemoryFreedUnderAStream) {
    emulator::reset({});
    const cuda::Stream stream;
    cuda::Arena arena;
    const auto bytes = arena.plan<std::byte>(8);
    arena.allocate("the test");
    stream.upload(bytes.data(), cuda::PinnedMemory(8).as<std::byte>(), 8);
    EXPECT_THAT(emulator::take_violations(), ElementsAre(HasSubstr("still had to copy")));
    EXPECT_THROW(stream.await(), Error);
}

TEST_F(Emulator, NoticesPageableMemoryReusedUnderAStream) {
    emulator::reset({});
    const cuda::Stream stream;
    cuda::Arena arena;
    const auto word = arena.plan<std::uint64_t>(1);
    arena.allocate("the test");
    std::uint64_t source = 1;
    stream.upload(word.data(), &source, sizeof(source));
    ++source;
    EXPECT_THROW(stream.await(), Error);
    EXPECT_THAT(emulator::take_violations(), ElementsAre(HasSubstr("still had to copy")));
}

}  // namespace
}  // namespace millrace::testing

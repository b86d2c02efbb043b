// The points on which a driver is stricter than its documents suggest.
#include <gmock/gmock.h>
#include <sys/mman.h>

#include <future>

#include "gpu_worker/cuda/arena.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/cuda/kernels/sort_kernels.hpp"
#include "gpu_worker/cuda/pinned_segments.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/emulated/failures.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using Runtime = DeviceTest;

TEST_F(Runtime, PinsMoreThanAGibibyteInPiecesAndNoCopySpansTwo) {
    constexpr std::size_t bytes = 2 * cuda::max_pinned_bytes;
    void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    const std::span all(static_cast<std::byte*>(memory), bytes);
    const std::span across = all.subspan(cuda::bytes_in_piece(memory, bytes) - 8, 16);
    std::fill(across.begin(), across.end(), std::byte{7});
    cuda::PinnedSegments pinned(cuda::open_device(uuid));
    pinned.pin(all);
    EXPECT_EQ(pinned.refusals(), "");
    const cuda::Stream stream;
    cuda::Arena arena;
    const auto copy = arena.plan<std::byte>(across.size());
    arena.allocate("the test");
    emulator::take_record();
    stream.await_upload<std::byte>(copy.data(), across);
    EXPECT_EQ(emulator::take_record().pageable_copy_bytes, 0);
    EXPECT_TRUE(std::equal(across.begin(), across.end(), copy.data()));
    pinned.unpin(all);
    ::munmap(memory, bytes);
}

TEST_F(Runtime, UnpinningHoldsUpNobodyWhileItWaitsForTheDevice) {
    const PagedScalars segment(128);
    cuda::PinnedSegments pinned(cuda::open_device(uuid));
    pinned.pin(std::as_bytes(std::span(segment)));
    std::future<std::string> asked;
    emulator::at_next_wait([&] {
        asked = std::async(std::launch::async, [&] { return pinned.refusals(); });
        EXPECT_EQ(asked.wait_for(std::chrono::seconds(20)), std::future_status::ready);
    });
    pinned.unpin(std::as_bytes(std::span(segment)));
    EXPECT_TRUE(asked.valid());
}

TEST_F(Runtime, AStreamWaitsBeforeItIsNineHundredDeepButNotMuchBefore) {
    cuda::open_device(uuid);
    const cuda::Stream stream;
    const cuda::Event event;
    for (int operations = 0; operations < 5000; ++operations) stream.record(event);
    EXPECT_THAT(emulator::take_record().deepest_queue, ::testing::AllOf(::testing::Gt(600), ::testing::Le(900)));
    EXPECT_THAT(
        [&] {
            event.await();
            return event.ms_since(event);
        },
        throws_error(Fault::device, "time the device's work"));
}

TEST_F(Runtime, NamesASliceOfAGpuAsTheDriverDoes) {
    emulator::reset({.devices = {{.name = "NVIDIA H100 80GB HBM3 MIG 1g.10gb"}}});
    EXPECT_THAT(find_cuda_devices().uuids, ElementsAre("MIG-00112233-4455-6677-8899-aabbccddeeff"));
}

TEST_F(Runtime, TheEmulatorRefusesALaunchPastAKernelsBoundsAndARegistrationInsideAPage) {
    cuda::open_device(uuid);
    const cuda::Stream stream;
    for (const cuda::LaunchShape shape :
         {cuda::LaunchShape{dim3(1), cuda::block_threads + 32}, {dim3(1), cuda::block_threads, 48 * 1024 + 4}})
        EXPECT_THAT([&] { stream.launch(cuda::sort_kernels().place_bins, shape, {}); },
                    throws_error(Fault::device, "launch the kernel place_bins"));
    PagedScalars segment(256);
    EXPECT_NE(cudaHostRegister(&segment[1], 4096, 0), cudaSuccess);
    EXPECT_THAT(emulator::take_violations(), ElementsAre(HasSubstr("inside a page")));
}

}  // namespace
}  // namespace millrace::testing

// What the back end asks of the runtime, and how it takes the runtime's failures.
#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "common/os/shared_memory.hpp"
#include "gpu_worker/cuda/cuda_backend.hpp"
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/emulated/failures.hpp"
#include "tests/cuda/known_partition.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Partition = KnownPartition<Bn254>;

class Host : public DeviceTest {
protected:
    Partition::Vectors draw() { return Partition::draw(key, 3, Values::mostly_bits, random); }

    static void restart_with(const emulator::DeviceModel& model) { emulator::reset({.devices = {{}, model}}); }

    const TransparentKey<Bn254> key{9, 1, 2, 4};
    const cuda::Tuning tuning{.min_window_bits = 2,
                              .max_window_bits = 2,
                              .min_slice = 32,
                              .merge_slice = 32,
                              .placement = cuda::Placement::resident};
    Random random{3};
};

TEST_F(Host, PrecomputesOnlyIfAllowedTo) {
    const TransparentKey<Bn254> larger(64, 1, 6, 251);
    EXPECT_THAT(make_cuda_backend(uuid, true)->load(larger.key())->plan(), HasSubstr("precomputed"));
    EXPECT_THAT(make_cuda_backend(uuid, false)->load(larger.key())->plan(), HasSubstr("resident"));
}

TEST_F(Host, NamesDevicesByUuid) {
    const CudaDevices devices = find_cuda_devices();
    EXPECT_THAT(devices.uuids,
                ElementsAre("GPU-00112233-4455-6677-8899-aabbccddeeff", "GPU-01122334-4556-6778-899a-abbccddeef00"));
    EXPECT_EQ(make_cuda_backend(uuid)->device(), devices.uuids[1]);
    EXPECT_THAT([] { make_cuda_backend("GPU-7"); }, throws_error(Fault::job, "GPU-7: no device has that UUID"));
}

TEST_F(Host, SaysWhyThereIsNoDevice) {
    emulator::reset({.has_driver = false});
    EXPECT_THAT(find_cuda_devices().why_none, HasSubstr("no NVIDIA driver"));
    EXPECT_THAT([&] { make_cuda_backend(uuid); }, throws_error(Fault::job, "no NVIDIA driver"));
    emulator::reset({.devices = {}});
    EXPECT_THAT(find_cuda_devices().why_none, HasSubstr("shows no device"));
}

TEST_F(Host, ReportsAnArchitectureThatTheBuildLacks) {
    const emulator::DeviceModel other{.architecture = 86, .has_kernel_images = false};
    restart_with(other);
    EXPECT_EQ(find_cuda_devices().uuids.size(), 1);
    EXPECT_THAT([&] { make_cuda_backend(uuid); }, throws_error(Fault::job, "is sm_86.*-DCMAKE_CUDA_ARCHITECTURES=86"));
    emulator::reset({.devices = {other}});
    EXPECT_THAT(find_cuda_devices().uuids, IsEmpty());
    EXPECT_THAT(find_cuda_devices().why_none, HasSubstr("is sm_86"));
}

TEST(Architectures, MachineCodeServesItsMajorVersionAndPtxEverythingLater) {
    EXPECT_TRUE(cuda::runs_on("80-real", 86));
    EXPECT_FALSE(cuda::runs_on("86-real", 80));
    EXPECT_FALSE(cuda::runs_on("80-real,90-real,120-real", 100));
    EXPECT_TRUE(cuda::runs_on("80-real,90,120-real", 100));
    EXPECT_FALSE(cuda::runs_on("80-real,90,120-real", 75));
    EXPECT_TRUE(cuda::runs_on("native", 75));
}

TEST_F(Host, DoesNotReadSegmentsAfterTheInputWasAwaitedOrTheComputationDropped) {
    const auto device = backend(tuning);
    const auto resident = device->load(key.key());
    const Partition::Vectors vectors = draw();
    const Partition twin(*device, key, vectors);
    std::optional<Partition> partition(std::in_place, *device, key, vectors);
    resident->start(partition->view(), B1Sum::compute).reset();
    partition.emplace(*device, key, vectors);
    const auto computation = resident->start(partition->view(), B1Sum::compute);
    computation->await_input();
    partition.reset();
    EXPECT_EQ(twin.wrong_sums(computation->await_sums()), "");
}

TEST_F(Host, SumsB1OnlyWhenAsked) {
    const auto device = backend(placed(tuning, cuda::Placement::b1_streamed));
    const auto resident = device->load(key.key());
    const Partition partition(*device, key, draw());
    const auto streamed_bytes = [&](B1Sum b1) {
        emulator::take_record();
        EXPECT_EQ(partition.wrong_sums(*resident, b1), "");
        std::uint64_t bytes = 0;
        for (const emulator::Operation& call : emulator::take_record().calls) bytes += call.uploads ? call.bytes : 0;
        return bytes;
    };
    EXPECT_GT(streamed_bytes(B1Sum::compute), streamed_bytes(B1Sum::skip));
}

TEST_F(Host, ReadsSegmentsThatAreNotPinned) {
    const auto device = backend(tuning);
    const Partition partition(*device, key, draw());
    const auto resident = device->load(key.key());
    device->unpin(partition.view().segments[0]);
    emulator::take_record();
    EXPECT_EQ(partition.wrong_sums(*resident), "");
    EXPECT_GT(emulator::take_record().pageable_copy_bytes, 0);
}

TEST_F(Host, PinsAReadOnlyMappingWhereItCanAndSaysSoWhereItCannot) {
    const SharedMemory read_only(SharedMemory::allocate("test", min_segment_bytes), SharedMemory::Access::read_only);
    const SharedMemory writable(SharedMemory::allocate("test", min_segment_bytes), SharedMemory::Access::read_write);
    for (const bool supported : {true, false}) {
        restart_with({.registers_read_only = supported});
        const auto device = backend();
        const std::size_t before = emulator::live_resources();
        device->pin(read_only.bytes());
        device->pin(writable.bytes());
        EXPECT_EQ(emulator::live_resources() - before, supported ? 2 : 1);
        EXPECT_EQ(device->description().find("would not pin 1 of 2 (cudaErrorInvalidValue)") == std::string::npos,
                  supported);
    }
}

TEST_F(Host, RefusesAKeyThatCanNeverFitWithTheNumbersAndCarriesOn) {
    restart_with({.memory_bytes = 1 << 20});
    const auto device = backend(tuning);
    const TransparentKey<Bn254> large(10'000, 1, 10, 50);
    EXPECT_THAT([&] { device->load(large.key()); },
                throws_error(Fault::memory, "10000 wires and 1024 rows needs at least [0-9.]+ MiB.* only 992.* KiB"));
    EXPECT_EQ(Partition(*device, key, draw()).wrong_sums(*device->load(key.key())), "");
}

TEST_F(Host, AsksForAnotherKeysRoomRatherThanStream) {
    const TransparentKey<Bn254> large(10'000, 1, 10, 50);
    restart_with({.memory_bytes = 24 << 20});
    const auto device = backend({.min_economy = 1});
    auto first = device->load(large.key());
    const std::string plan = first->plan();
    EXPECT_THAT(plan, HasSubstr("resident"));
    EXPECT_THAT([&] { device->load(large.key()); }, throws_error(Fault::memory, "other keys leave only"));
    first.reset();
    EXPECT_EQ(device->load(large.key())->plan(), plan);
}

TEST_F(Host, StreamsFromSharedCopiesOnTheDevicesNodeThatSuitEveryPlan) {
    restart_with({.host_node = 5});
    const TransparentKey<Bn254> longer(70, 1, 2, 4);
    std::map<std::uint32_t, SharedCopy> copies;
    ProvingKey<Bn254> sharing = longer.key();
    sharing.shared_copy = [&](std::uint32_t part, int node, std::uint64_t bytes, const FillCopy& fill) {
        EXPECT_EQ(node, 5);
        if (!copies.contains(part)) copies[part] = private_copy(part, -1, bytes, fill);
        EXPECT_EQ(copies[part].bytes.size(), bytes);
        return copies[part];
    };
    cuda::Tuning streaming = tuning;
    std::vector<std::size_t> counts;
    for (const cuda::Placement placement : every_placement) {
        streaming.chunk_points = counts.size() % 2 == 0 ? 32 : 64;
        const auto device = backend(placed(streaming, placement));
        const Partition partition(*device, longer, Partition::draw(longer, 3, Values::mostly_bits, random));
        EXPECT_EQ(partition.wrong_sums(*device->load(sharing)), "");
        counts.push_back(copies.size());
    }
    EXPECT_THAT(counts, ElementsAre(0, 0, 1, 4, 5));
}

class FailingCall : public Host, public ::testing::WithParamInterface<cuda::Placement> {};

INSTANTIATE_TEST_SUITE_P(Plans, FailingCall,
                         ::testing::Values(cuda::Placement::precomputed, cuda::Placement::witness_streamed,
                                           cuda::Placement::all_streamed));

TEST_P(FailingCall, GivesTheRightSumsOrTheRightFault) {
    const Partition::Vectors vectors = draw();
    const auto prove = [&] {
        const auto device = backend(placed(tuning, GetParam()));
        return Partition(*device, key, vectors).wrong_sums(*device->load(key.key()));
    };
    emulator::take_record();
    ASSERT_EQ(prove(), "");
    const std::vector<emulator::Operation> calls = emulator::take_record().calls;

    for (std::size_t failing = 0; failing < calls.size(); ++failing) {
        const std::string& call = calls[failing].call;
        // One of each run of releases will do: their failures are all dropped.
        if (call.starts_with("cudaGetDevice") ||
            (failing > 0 && call == calls[failing - 1].call && (call == "cudaFree" || call == "cudaEventDestroy")))
            continue;
        const bool allocates = call.starts_with("cudaMalloc") || call == "cudaHostRegister";
        SCOPED_TRACE(call + ", call " + std::to_string(failing));
        emulator::reset({.seed = failing});
        // An error that is not sticky leaves the copy before it queued.
        const bool follows_copy = failing > 0 && calls[failing - 1].uploads;
        const cudaError_t fault = follows_copy ? cudaErrorInvalidValue : cudaErrorIllegalAddress;
        emulator::inject_error(failing, allocates ? cudaErrorMemoryAllocation : fault);
        try {
            EXPECT_EQ(prove(), "");
            EXPECT_FALSE(call.starts_with("cudaMalloc"));
        } catch (const Error& error) {
            EXPECT_NE(call, "cudaHostRegister") << "pageable memory should have served";
            EXPECT_EQ(error.fault(), allocates ? Fault::memory : Fault::device) << error.what();
        }
        ASSERT_THAT(emulator::take_violations(), IsEmpty());
        ASSERT_EQ(emulator::live_resources(), 0);
    }
}

TEST_F(Host, LeavesNothingQueuedWhenItReportsThatAStartFailed) {
    for (const cuda::Placement placement : {cuda::Placement::resident, cuda::Placement::all_streamed}) {
        // A graph is built only once, so the starts would not all make the same calls.
        cuda::Tuning direct = placed(tuning, placement);
        direct.uses_graphs = false;
        const auto device = backend(direct);
        const auto resident = device->load(key.key());
        const Partition partition(*device, key, draw());
        emulator::take_record();
        auto computation = resident->start(partition.view(), B1Sum::skip);
        const std::size_t calls = emulator::take_record().calls.size();
        EXPECT_GT(run_queued_operations(), 0);
        computation.reset();

        // A small key's slots have a stream each, so take one slot after another.
        std::vector<std::unique_ptr<Computation<Bn254>>> holders;
        while (holders.size() < device->depth()) {
            for (std::size_t failing = 0; failing < calls; ++failing) {
                emulator::inject_error(failing, cudaErrorInvalidValue);
                EXPECT_THAT([&] { resident->start(partition.view(), B1Sum::skip); },
                            throws_error(Fault::device, "CUDA cannot"));
                ASSERT_EQ(run_queued_operations(), 0) << "call " << failing;
            }
            holders.push_back(resident->start(partition.view(), B1Sum::skip));
            EXPECT_EQ(partition.wrong_sums(holders.back()->await_sums(), B1Sum::skip), "");
        }
    }
}

}  // namespace
}  // namespace millrace::testing

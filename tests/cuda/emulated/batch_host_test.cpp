// What batches of polynomials ask of the runtime, and the memory that their setups take.
#include <gmock/gmock.h>

#include "common/base/error.hpp"
#include "common/base/units.hpp"
#include "gpu_worker/cuda/setup_memory.hpp"
#include "gpu_worker/cuda/windows.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/emulated/failures.hpp"
#include "tests/cuda/known_batch.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {
namespace {

using ::testing::AnyOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Batch = KnownBatch<Bn254>;

std::size_t count_uploads(const std::vector<emulator::Operation>& operations) {
    return std::count_if(operations.begin(), operations.end(), [](const auto& each) { return each.uploads; });
}

class BatchHost : public DeviceTest {
protected:
    Batch make_batch(Backend& device, const Lengths& lengths, const std::vector<Batch::Cut>& cuts = {}) {
        return {device, setup, lengths, Batch::draw(lengths, Values::mostly_bits, random), cuts};
    }

    const KzgSetup<Bn254> setup = make_test_setup<Bn254>(40);
    /// Quick to load, with every batch in one chunk.
    const cuda::Tuning tuning{.max_setup_multiples = 16, .batch_limit = {.polynomials = 4096, .scalars = 1 << 14}};
    Random random{6};
};

TEST_F(BatchHost, MakesTheSameCallsForOnePolynomialAsForThousandsAndNeverAllocates) {
    const auto device = backend(tuning);
    const auto resident = device->load(setup);
    std::vector<std::string> first_calls;
    for (const std::size_t polynomials : {1, 2, 100, 3000}) {
        Lengths lengths(polynomials, 1);
        for (std::size_t i = 1; i < polynomials; ++i) lengths[i] += random() % (i % 50 == 1 ? 40 : 3);
        const Batch batch = make_batch(*device, lengths);
        emulator::take_record();
        EXPECT_EQ(batch.wrong_sums(*resident), "");
        const emulator::Record record = emulator::take_record();
        std::vector<std::string> calls;
        for (const emulator::Operation& operation : record.calls) calls.push_back(operation.call);
        if (polynomials == 1) first_calls = calls;
        EXPECT_EQ(calls, first_calls) << polynomials;
        EXPECT_EQ(record.lazy_loads + record.pageable_copy_bytes, 0);
    }
    const auto first_wait = std::find(first_calls.begin(), first_calls.end(), "cudaEventSynchronize");
    EXPECT_THAT(std::vector(first_calls.begin(), first_wait),
                ::testing::Each(AnyOf("cudaSetDevice", "cudaMemcpyAsync", "cudaMemsetAsync", "cudaLaunchKernelEx",
                                      "cudaEventRecord", "cudaStreamWaitEvent")));
    EXPECT_THAT(std::vector(first_wait, first_calls.end()),
                ::testing::Each(AnyOf("cudaEventSynchronize", "cudaEventElapsedTime")));
}

TEST_F(BatchHost, UploadsMergedJobsInOneCopyForEachSegment) {
    const auto device = backend(tuning);
    const auto resident = device->load(setup);
    std::vector<Batch::Cut> cuts;
    for (std::size_t job = 1; job < max_merged_batches; ++job) cuts.push_back({3 * job, 2});
    Batch batch = make_batch(*device, Lengths(max_merged_batches, 3), cuts);
    emulator::take_record();
    EXPECT_EQ(batch.wrong_sums(*resident), "");
    // The other is the table of polynomials.
    EXPECT_EQ(count_uploads(emulator::take_record().calls), 2);

    batch.pinned.reset();
    const Pinned front(*device, std::as_bytes(std::span(batch.segment).first(128)));
    const Pinned back(*device, std::as_bytes(std::span(batch.segment).subspan(128)));
    EXPECT_EQ(batch.wrong_sums(*resident), "");
    EXPECT_EQ(count_uploads(emulator::take_record().calls), 3);
}

TEST_F(BatchHost, KeepsBatchesInFlightApartInAnyOrderOfEventsAndReadsNoSegmentOnceItHasSaidSo) {
    cuda::Tuning chunked = tiny_batch_tuning;
    chunked.max_setup_multiples = 8;
    chunked.merge_slice = 32;
    const Lengths lengths[] = {{40, 3, 40, 30}, {2, 1}, {7, 40, 9}};
    for (std::uint64_t seed = 1; seed <= 12; ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        emulator::reset({.seed = seed, .streams_run_ahead = seed % 2 == 0, .copies_run_ahead = seed % 3 == 0});
        const auto device = backend(chunked);
        const auto resident = device->load(setup);
        unsigned inputs_read = 0;
        const std::function<void()> commit_next = [&] {
            if (inputs_read == device->depth()) return;
            Batch batch = make_batch(*device, lengths[(seed / 4 + inputs_read) % 3]);
            const auto result = resident->commit(batch.view, [&] {
                std::fill(batch.segment.begin(), batch.segment.end(), Scalar{5});
                ++inputs_read;
                commit_next();
            });
            EXPECT_EQ(batch.wrong_sums(result), "");
        };
        commit_next();
        EXPECT_EQ(inputs_read, device->depth());
        ASSERT_THAT(emulator::take_violations(), IsEmpty());
    }
}

TEST_F(BatchHost, UploadsTheNextBatchWithoutWaitingForThisOnesKernelsAndReportsBoth) {
    const auto device = backend(tuning);
    const auto resident = device->load(setup);
    const Batch batch = make_batch(*device, {5, 9});
    emulator::take_record();
    const BatchSums<Bn254> result = resident->commit(batch.view, [&] {
        resident->commit(batch.view, [] {
            const std::vector<emulator::Operation> executed = emulator::take_record().executed;
            EXPECT_EQ(count_uploads(executed), 4);
            EXPECT_THAT(executed, ::testing::Each(::testing::Field(&emulator::Operation::kernel, nullptr)));
        });
    });
    std::vector<std::string> names;
    for (const PhaseTime& phase : result.phases) names.push_back(phase.name);
    EXPECT_THAT(names, ::testing::ElementsAre("upload", "device_wait", "input_wait", "msm", "device_hold"));
    ASSERT_EQ(result.activities.size(), 2);
    EXPECT_EQ(result.activities[0].kind, Activity::Kind::upload);
    EXPECT_STREQ(result.activities[1].name, "msm");
    EXPECT_EQ(result.started, result.activities[1].begin);
}

TEST_F(BatchHost, GivesTheRightSumsOrTheRightFaultWhicheverCallFails) {
    const KzgSetup<Bn254> shortest = make_test_setup<Bn254>(2);
    const auto commit = [&] {
        const auto device = backend({.merge_slice = 32, .max_setup_multiples = 16, .batch_limit = {2, 4}});
        return Batch(*device, shortest, {2, 1}, {{3}, {4}, {5}}).wrong_sums(*device->load(shortest));
    };
    emulator::take_record();
    ASSERT_EQ(commit(), "");
    const std::vector<emulator::Operation> calls = emulator::take_record().calls;
    for (std::size_t failing = 0; failing < calls.size(); ++failing) {
        const std::string& call = calls[failing].call;
        if (call.starts_with("cudaGetDevice")) continue;
        const bool allocates = call.starts_with("cudaMalloc") || call == "cudaHostRegister";
        SCOPED_TRACE(call + ", call " + std::to_string(failing));
        emulator::reset({.seed = failing});
        emulator::inject_error(failing, allocates ? cudaErrorMemoryAllocation : cudaErrorIllegalAddress);
        try {
            EXPECT_EQ(commit(), "");
            EXPECT_THAT(call, ::testing::ContainsRegex("Free|Destroy|egister|SetDevice|EventSynchronize"));
        } catch (const Error& error) {
            EXPECT_EQ(error.fault(), allocates ? Fault::memory : Fault::device) << error.what();
        }
        ASSERT_THAT(emulator::take_violations(), IsEmpty());
        ASSERT_EQ(emulator::live_resources(), 0);
    }
}

TEST_F(BatchHost, LeavesNothingQueuedAndLosesNoSlotWhenABatchFails) {
    cuda::Tuning chunked = tiny_batch_tuning;
    chunked.merge_slice = 32;
    const auto device = backend(chunked);
    const auto resident = device->load(setup);
    const Batch batch = make_batch(*device, {40, 20});
    run_queued_operations();
    std::size_t calls = 0;
    resident->commit(batch.view, [&] { calls = emulator::take_record().calls.size(); });
    for (std::size_t failing = 0; failing < calls; ++failing) {
        emulator::inject_error(failing, cudaErrorInvalidValue);
        EXPECT_THAT([&] { return batch.wrong_sums(*resident); }, throws_error(Fault::device, "CUDA cannot"));
        ASSERT_EQ(run_queued_operations(), 0) << "call " << failing;
    }
    EXPECT_EQ(batch.wrong_sums(*resident), "");
}

TEST_F(BatchHost, RefusesASetupWhileOthersAreInItsWayAndTakesItOnceTheyAreGone) {
    const std::uint64_t bytes =
        cuda::plan_setup(CurveId::bn254, 40, {.multiprocessors = 1}, {gibibyte, gibibyte}, tuning)
            ->arena.planned_bytes();
    emulator::reset({.devices = {{}, {.memory_bytes = bytes * 5 / 4}}});
    const auto device = backend(tuning);
    auto first = device->load(setup);
    EXPECT_THAT([&] { device->load(setup); }, throws_error(Fault::memory, "40 points.*other keys leave only"));
    first.reset();
    EXPECT_EQ(make_batch(*device, {40}).wrong_sums(*device->load(setup)), "");
}

std::unique_ptr<cuda::SetupMemory> plan_setup_for(std::uint32_t points, std::uint64_t room_bytes,
                                                  const cuda::Tuning& tuning = {}) {
    return cuda::plan_setup(CurveId::bls12_381, points, {.multiprocessors = 132}, {room_bytes, room_bytes}, tuning);
}

TEST(SetupPlan, GivesUpMultiplesBeforeItRefusesWithTheNumbers) {
    EXPECT_THAT(plan_setup_for(1 << 24, 79 * gibibyte)->description(), HasSubstr("13 multiples"));
    EXPECT_THAT(plan_setup_for(1 << 24, 23 * gibibyte)->description(), ::testing::ContainsRegex(" [2-6] multiples"));
    EXPECT_THAT(plan_setup_for(1 << 24, 5 * gibibyte)->description(), HasSubstr("resident"));
    EXPECT_THAT([] { plan_setup_for(1 << 28, 16 * gibibyte); },
                throws_error(Fault::memory, "268435456 points needs at least 2[0-9.]+ GiB.* only 16"));
}

TEST(SetupPlan, HoldsASetupOfBlobsInUnderAGibibyte) {
    for (const std::uint32_t points : {4096U, 1U << 20, 1U << 24})
        RecordProperty(std::to_string(points), plan_setup_for(points, 79 * gibibyte)->description());
    EXPECT_LT(plan_setup_for(4096, 79 * gibibyte)->arena.planned_bytes(), gibibyte);
}

TEST(SetupPlan, HasRoomForFullBatchesOfAnyOneOrTwoLengths) {
    std::vector<std::uint32_t> lengths{1};
    for (std::uint32_t length = 2; length < 1 << 19; length *= 2) lengths.insert(lengths.end(), {length, length + 1});
    for (const std::uint32_t max_multiples : {1, 16}) {
        const auto memory = plan_setup_for(1 << 20, 79 * gibibyte, {.max_multiples = max_multiples});
        for (const std::uint32_t longer : lengths) {
            for (const std::uint32_t shorter : {1U, 3U, 17U, 33U, longer}) {
                std::vector<cuda::PolynomialTask> tasks(std::min(full_batch.polynomials, full_batch.scalars / shorter),
                                                        {.length = shorter});
                const std::uint64_t spare = full_batch.scalars - tasks.size() * shorter;
                for (std::size_t i = 0; longer > shorter && i < std::min(spare / (longer - shorter), tasks.size()); ++i)
                    tasks[i].length = longer;
                // It checks its totals against the arrays' sizes.
                EXPECT_GE(memory->msm.assign(tasks).rows, tasks.size());
            }
        }
    }
}

TEST(SetupPlan, KeepsTheAdditionsOfEveryShapeWithinTheTargets) {
    constexpr std::uint32_t scalars = 1 << 20;
    const auto memory = plan_setup_for(scalars, 79 * gibibyte);
    const std::uint64_t bare = cuda::cost(cuda::choose_windows(255, {scalars, scalars}, {}), {scalars, scalars});
    for (const std::uint32_t polynomials : {1, 8, 16, 256, 1024, 4096}) {
        const std::uint32_t length = scalars / polynomials;
        const cuda::Windows windows = memory->tables.cut(length).windows;
        const std::uint64_t percent = 100 * cuda::cost(windows, {length, length}) * polynomials / bare;
        RecordProperty(std::to_string(polynomials), std::to_string(windows.bits) + " bits, " + std::to_string(percent));
        EXPECT_LE(percent, polynomials == 1 ? 100 : 250);
    }
}

}  // namespace
}  // namespace millrace::testing

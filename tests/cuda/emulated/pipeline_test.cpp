// Partitions in flight together, under every memory plan: their results, their order of operations and their times.
#include <gmock/gmock.h>

#include <deque>

#include "gpu_worker/cuda/kernels/group_kernels.hpp"
#include "gpu_worker/cuda/queues.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/known_partition.hpp"
#include "tests/emulator/emulator.hpp"

namespace millrace::testing {
namespace {

using cuda::Placement;
using emulator::Operation;
using ::testing::IsEmpty;
using Partition = KnownPartition<Bn254>;

struct Plan {
    const char* name;
    Placement placement;
    std::uint32_t economy;
    bool side_by_side;
    /// Whether a partition is larger than a staging buffer.
    bool in_pieces;
};

constexpr Plan plans[] = {{"precomputed", Placement::precomputed, 0, true, false},
                          {"resident", Placement::resident, 0, false, false},
                          {"side_by_side", Placement::resident, 0, true, true},
                          {"b1_streamed", Placement::b1_streamed, 0, false, false},
                          {"witness_streamed", Placement::witness_streamed, 1, false, false},
                          {"all_streamed", Placement::all_streamed, 3, false, true}};

std::uint64_t from_environment(const char* name, std::uint64_t otherwise) {
    const char* text = std::getenv(name);
    return text != nullptr ? std::stoull(text) : otherwise;
}

bool is_accumulation(const Operation& operation) {
    return operation.kernel == reinterpret_cast<const void*>(cuda::bn254_g1_kernels().accumulate.entry) ||
           operation.kernel == reinterpret_cast<const void*>(cuda::bn254_g2_kernels().accumulate.entry);
}

cuda::Tuning tuning_for(const Plan& plan) {
    return {.ntt_tile_bits = 3,
            .min_window_bits = 2,
            .max_window_bits = 2,
            .chunk_points = 32,
            .min_slice = 8,
            .merge_slice = 32,
            .placement = plan.placement,
            .min_economy = plan.economy,
            .staging_bytes = plan.in_pieces ? 1U : 1U << 20,
            .small_key_size = plan.side_by_side ? 1000U : 0U};
}

/// A loaded key, and a different partition for each place in the pipeline.
struct Rig {
    Rig(std::unique_ptr<Backend> backend, const TransparentKey<Bn254>& key, std::uint64_t seed)
        : device(std::move(backend)), resident(device->load(key.key())) {
        Random random(seed);
        for (unsigned i = 0; i < device->depth(); ++i) {
            Partition::Vectors vectors =
                Partition::draw(key, 14, Values::uniform, random, i == 1 ? VectorForm::plain : VectorForm::packed);
            vectors.witness = draw_values<Bn254::Fr>(Values::mostly_bits, vectors.witness.size(), random);
            partitions.emplace_back(*device, key, std::move(vectors));
        }
    }

    std::unique_ptr<Computation<Bn254>> start(unsigned i) {
        return resident->start(partitions[i].view(), B1Sum::compute);
    }

    std::unique_ptr<Backend> device;
    std::unique_ptr<ResidentKey<Bn254>> resident;
    std::deque<Partition> partitions;
};

class Pipeline : public DeviceTest, public ::testing::WithParamInterface<Plan> {
protected:
    Rig make_rig(const emulator::Setup& setup = {}) {
        emulator::reset(setup);
        return {backend(tuning_for(GetParam())), key, setup.seed};
    }

    const TransparentKey<Bn254> key{40, 1, 4, 6};
};

INSTANTIATE_TEST_SUITE_P(Plans, Pipeline, ::testing::ValuesIn(plans), [](const auto& info) { return info.param.name; });

TEST_P(Pipeline, GivesTheKnownSumsInAnyOrderOfEventsAndNeitherAllocatesNorWaits) {
    const std::uint64_t first_seed = from_environment("MILLRACE_EMULATOR_SEED", 1);
    for (std::uint64_t seed = first_seed; seed < first_seed + from_environment("MILLRACE_EMULATOR_SEEDS", 20); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Rig rig = make_rig({.seed = seed, .streams_run_ahead = seed % 2 == 0, .copies_run_ahead = seed % 3 == 0});
        emulator::take_record();
        const std::array computations{rig.start(0), rig.start(1), rig.start(2)};
        const emulator::Record started = emulator::take_record();
        for (const Operation& operation : started.calls) {
            ASSERT_THAT(operation.call,
                        ::testing::AnyOf("cudaSetDevice", "cudaMemcpyAsync", "cudaMemsetAsync", "cudaLaunchKernelEx",
                                         "cudaEventRecord", "cudaStreamWaitEvent", ::testing::StartsWith("cudaGraph")));
        }
        EXPECT_THAT(started.executed, IsEmpty());
        EXPECT_EQ(started.lazy_loads + started.pageable_copy_bytes, 0);

        for (unsigned turn = 0; turn < computations.size(); ++turn) {
            const unsigned i = (seed / 4 + turn) % computations.size();
            computations[i]->await_input();
            ASSERT_EQ(rig.partitions[i].wrong_sums(computations[i]->await_sums()), "");
        }
        for (const Operation& operation : emulator::take_record().calls) {
            ASSERT_THAT(operation.call,
                        ::testing::AnyOf("cudaSetDevice", "cudaEventSynchronize", "cudaEventElapsedTime"));
        }
        ASSERT_THAT(emulator::take_violations(), IsEmpty());
    }
}

class ManyChunks : public DeviceTest {};

/// With five chunks, each buffer of bases and each sorted list is reused within one sum, for other contents.
TEST_F(ManyChunks, KeepTheirBasesAndListsWhileOtherStreamsRunAhead) {
    const TransparentKey<Bn254> key(160, 1, 6, 1000);
    for (std::uint64_t seed = 1; seed <= 3; ++seed) {
        emulator::reset({.seed = seed,
                         .streams_run_ahead = seed == 1,
                         .copies_run_ahead = seed > 1,
                         .urgent_kernels_run_ahead = seed == 3});
        cuda::Tuning tuning = tuning_for({"", Placement::all_streamed, 1, false, false});
        tuning.joint_witnesses = 2;
        const auto device = backend(tuning);
        const auto resident = device->load(key.key());
        Random random(seed);
        Partition::Vectors vectors = Partition::draw(key, 14, Values::uniform, random);
        vectors.witness = draw_values<Bn254::Fr>(Values::mostly_bits, vectors.witness.size(), random);
        const Partition partition(*device, key, std::move(vectors));
        const auto alone = resident->start(partition.view(), B1Sum::skip);
        const auto joint = resident->start_jointly(partition.view(), B1Sum::skip, std::array{partition.view()});
        ASSERT_EQ(partition.wrong_sums(alone->await_sums(), B1Sum::skip), "") << seed;
        ASSERT_EQ(partition.wrong_sums(joint->await_sums(), B1Sum::skip), "") << seed;
    }
}

TEST_P(Pipeline, AllocatesExactlyWhatWasPlanned) {
    const cuda::Tuning tuning = tuning_for(GetParam());
    const auto device = backend(tuning);
    emulator::take_record();
    const auto resident = device->load(key.key());
    std::uint64_t allocated_bytes = 0;
    for (const Operation& call : emulator::take_record().calls)
        allocated_bytes += call.call == "cudaMalloc" ? call.bytes : 0;

    const auto finite = [](const auto& points) {
        std::uint64_t count = 0;
        for (std::size_t i = 0; i < points.size(); ++i) count += !points[i].is_infinity();
        return count;
    };
    const cuda::KeySizes sizes{CurveId::bn254, 40, 4, finite(key.key().a), finite(key.key().b2), finite(key.key().l)};
    const cuda::MemoryPlan plan = cuda::plan_memory(sizes, {.multiprocessors = 1}, {1 << 30, 1 << 30}, tuning);
    EXPECT_EQ(plan.placement, GetParam().placement);
    EXPECT_EQ(allocated_bytes, plan.device_bytes);
    EXPECT_EQ(resident->plan(), plan.description());
}

TEST_P(Pipeline, UploadsTheNextPartitionWhileOneComputes) {
    Rig rig = make_rig();
    const std::array computations{rig.start(0), rig.start(1)};
    emulator::take_record();
    computations[1]->await_input();
    const std::vector<Operation> executed = emulator::take_record().executed;
    const auto kernels =
        std::count_if(executed.begin(), executed.end(), [](const auto& each) { return each.kernel != nullptr; });
    // These two come to three pieces, so the first must be unpacked unless there is a third buffer.
    EXPECT_EQ(kernels > 0, GetParam().in_pieces && !GetParam().side_by_side);
    EXPECT_TRUE(std::any_of(executed.begin(), executed.end(), [](const auto& each) { return each.uploads; }));
}

TEST_P(Pipeline, ComputesSmallPartitionsOnStreamsOfTheirOwn) {
    Rig rig = make_rig();
    emulator::take_record();
    const std::array computations{rig.start(0), rig.start(1), rig.start(2)};
    std::set<unsigned> streams;
    for (const Operation& call : emulator::take_record().calls) {
        if (is_accumulation(call) || call.call == "cudaGraphLaunch") streams.insert(call.stream);
    }
    EXPECT_EQ(streams.size(), GetParam().side_by_side ? 3 : 1);
}

TEST_P(Pipeline, ReportsPhasesThatFitInItsHoldOfTheDevice) {
    Rig rig = make_rig();
    const std::array computations{rig.start(0), rig.start(1)};
    computations[1]->await_input();
    std::map<std::string, double> ms;
    for (const PhaseTime& phase : computations[1]->await_sums().phases) {
        EXPECT_GE(phase.ms, 0) << phase.name;
        ms[phase.name] = phase.ms;
    }
    using ::testing::Key;
    EXPECT_THAT(ms, ::testing::ElementsAre(Key("device_hold"), Key("device_wait"), Key("input_wait"), Key("msm_h"),
                                           Key("msm_witness"), Key("ntt"), Key("unpack"), Key("upload")));
    // Identities between intervals, however long each took. Only waits for later pieces fall within the hold.
    const double kernels_ms = ms["unpack"] + ms["msm_witness"] + ms["ntt"] + ms["msm_h"];
    EXPECT_GE(ms["device_hold"], kernels_ms - 1e-6);
    EXPECT_LE(ms["device_hold"], kernels_ms + (GetParam().in_pieces ? ms["input_wait"] : 0) + 1e-6);
}

class Traffic : public DeviceTest {};

TEST_F(Traffic, CopiesTheNextChunkOfBasesWhileOneIsSummed) {
    emulator::reset({.copies_run_ahead = true});
    const TransparentKey<Bn254> key(70, 1, 6, 6);
    Rig rig(backend(tuning_for({"", Placement::all_streamed})), key, 1);
    emulator::take_record();
    EXPECT_EQ(rig.partitions[0].wrong_sums(*rig.resident), "");
    const emulator::Record record = emulator::take_record();

    const auto last_upload =
        std::find_if(record.calls.rbegin(), record.calls.rend(), [](const auto& each) { return each.uploads; });
    std::vector<unsigned> copied_by_each_sum;
    unsigned copied = 0;
    for (const Operation& operation : record.executed) {
        copied += operation.uploads && operation.stream == last_upload->stream;
        if (!is_accumulation(operation)) continue;
        EXPECT_NE(operation.stream, last_upload->stream);
        copied_by_each_sum.push_back(copied);
    }
    // Three chunks of four sets, of which those in G1 share a launch, and two chunks of H.
    EXPECT_THAT(copied_by_each_sum, ::testing::ElementsAre(8, 8, 14, 14, 14, 14, 14, 14));
}

class Upload : public DeviceTest {
protected:
    struct Shape {
        std::size_t wires;
        unsigned log_rows;

        [[nodiscard]] std::size_t rows() const { return std::size_t{1} << log_rows; }
        [[nodiscard]] std::uint64_t plain_bytes() const { return (wires + 3 * rows()) * sizeof(Scalar); }
    };

    /// Every byte copied to the device for one partition.
    std::uint64_t uploaded_bytes(const Shape& shape, Values kind, VectorForm form) {
        emulator::reset({});
        cuda::Tuning tuning = tuning_for({"", Placement::resident});
        // With many chunks, a stream would fill up and have to run its kernels.
        tuning.chunk_points = 1U << 16;
        const auto device = backend(tuning);
        const TransparentKey<Bn254> key(shape.wires, 0, shape.log_rows, 1);
        const auto resident = device->load(key.key());
        const auto draw = [&](std::size_t count) { return plain_values(draw_values<Bn254::Fr>(kind, count, random)); };
        const HeapPartition partition(Bn254::Fr::modulus(), draw(shape.wires), draw(shape.rows()), draw(shape.rows()),
                                      draw(form == VectorForm::plain ? shape.rows() : 0));
        emulator::take_record();
        const auto computation = resident->start(partition.view, B1Sum::skip);
        std::uint64_t bytes = 0;
        for (const Operation& call : emulator::take_record().calls) bytes += call.uploads ? call.bytes : 0;
        // Failing the device saves running the kernels.
        emulator::inject_error(0, cudaErrorLaunchFailure);
        return bytes;
    }

    static constexpr Shape shapes[] = {{1, 0}, {3, 1}, {9, 3}, {5, 4}, {2, 13}, {9000, 5}, {5 * block_elements + 1, 0}};
    Random random{4};
};

TEST_F(Upload, IsNeverMoreThanPlainVectorsTablesIncluded) {
    for (const Shape& shape : shapes) {
        for (const Values kind : every_kind_of_values) {
            EXPECT_LE(uploaded_bytes(shape, kind, VectorForm::packed), shape.plain_bytes()) << shape.wires << " wires";
        }
    }
}

TEST_F(Upload, OfBitsIsUnderATwentyFifthOfPlainVectors) {
    const Shape shape{8000, 13};
    EXPECT_LE(25 * uploaded_bytes(shape, Values::units, VectorForm::packed), shape.plain_bytes());
}

TEST_F(Upload, InThePlainFormAddsOnlyAHeaderAndATaskForEachBlock) {
    for (const Shape& shape : shapes) {
        const std::uint64_t bytes = uploaded_bytes(shape, Values::uniform, VectorForm::plain);
        EXPECT_GE(bytes, shape.plain_bytes());
        EXPECT_LE(bytes, shape.plain_bytes() + 64 * (block_count(shape.wires) + 3 * block_count(shape.rows())));
    }
}

}  // namespace
}  // namespace millrace::testing

// What the device is asked to do, by the emulator's counters.
#include <gmock/gmock.h>

#include "gpu_worker/cuda/group_launch.hpp"
#include "gpu_worker/cuda/sorter.hpp"
#include "gpu_worker/cuda/windows.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/emulated/failures.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::testing {
namespace {

using Counts = DeviceTest;
using Fr = Bn254::Fr;

TEST_F(Counts, TheSortReadsEachScalarOnceAndMakesAnAtomicOnlyForEachStretchAndBin) {
    const cuda::Device device = cuda::open_device(uuid);
    const cuda::Tuning tuning{.sort_bin_entries = 256, .sort_piece_entries = 512};
    const cuda::Windows windows = cuda::split_into_windows(Fr::bits, 11);
    constexpr std::uint32_t count = 5000;
    const std::uint32_t entries = count * windows.digits();
    const cuda::Stream stream;
    cuda::Arena arena;
    const cuda::Sorter sorter(arena, device, cuda::scalar_kernels(Bn254::id), {count, windows.buckets(), entries},
                              tuning);
    const auto scalars = arena.plan<Scalar>(count);
    arena.allocate("the test");
    const cuda::SortShape shape(count, windows, entries, cuda::full_grid(device), tuning);
    Random random(1);
    for (const Values kind : every_kind_of_values) {
        const std::vector<Fr> values = draw_values<Fr>(kind, count, random);
        stream.await_upload<Scalar>(scalars.data(), plain_values(values));
        emulator::take_record();
        const cuda::BucketList list = sorter.sort(stream, scalars.data(), count, windows, entries).list;
        stream.await();
        std::uint64_t atomics = 0, read_bytes = 0;
        for (const emulator::Operation& done : emulator::take_record().executed) {
            atomics += done.global_atomics;
            read_bytes += done.streamed_bytes;
        }
        EXPECT_EQ(read_bytes, count * sizeof(Scalar));
        EXPECT_LE(atomics, shape.stretches * shape.arguments.bins());
        EXPECT_EQ(atomics > 0, kind != Values::zero);

        // Each bucket has one run, and each scalar's entries add up to it.
        std::set<std::uint32_t> seen;
        std::vector<Fr> sums(count, Fr::zero()), weights{Fr::one()};
        while (weights.size() < windows.count)
            weights.push_back(weights.back() * Fr::from_u64(1U << windows.width(weights.size() - 1)));
        for (const cuda::Entry& entry : std::span(list.entries, *list.size)) {
            ASSERT_EQ(seen.insert(entry.bucket).second, &entry == list.entries || (&entry)[-1].bucket != entry.bucket);
            const Fr digit = Fr::from_u64(1 + entry.bucket % (1U << windows.bucket_bits())) *
                             weights.at(entry.bucket >> windows.bucket_bits());
            sums.at(entry.term / 2) += entry.term % 2 == 0 ? digit : -digit;
        }
        EXPECT_TRUE(sums == values);
    }
}

TEST(SortShape, OfAFullChunkOnAnH100HasUnderAFiftiethOfACountingSortsAtomics) {
    constexpr std::uint32_t count = 1U << 24;
    const cuda::Windows windows = cuda::choose_windows(Fr::bits, {count, count}, {});
    const std::uint32_t entries = count * windows.digits();
    const cuda::SortShape shape(count, windows, entries, cuda::full_grid({.multiprocessors = 132}), {});
    const std::uint64_t atomics = shape.stretches * shape.arguments.bins();
    RecordProperty("atomics", fmt::format("{} for {} entries", atomics, entries));
    EXPECT_LE(50 * atomics, 2 * std::uint64_t{entries});
}

TEST_F(Counts, AProofOfTwoToTheSixteenIsOneLaunchOfAtMostThirtyFiveKernels) {
    constexpr std::size_t size = 1U << 16;
    for (const QuotientBasis basis : {QuotientBasis::coset_values, QuotientBasis::coefficients}) {
        emulator::reset({.devices = {{}, {.multiprocessors = 132}}});
        // Multiples would take the emulator minutes, and change no count. A fourth of the bases are dropped.
        const auto device = backend({.placement = cuda::Placement::resident});
        const TransparentKey<Bls12381> key(size, 1, 16, 4, basis);
        const auto resident = device->load(key.key());
        Random random(2);
        const std::vector<Scalar> values = plain_values(draw_values<Bls12381::Fr>(Values::uniform, size, random));
        const HeapPartition partition(Bls12381::Fr::modulus(), values, values, values);
        emulator::take_record();
        const auto computation = resident->start(partition.view, B1Sum::compute);
        const emulator::Record record = emulator::take_record();
        RecordProperty(basis == QuotientBasis::coefficients ? "params" : "zkey",
                       record.count("cudaGraphAddKernelNode"));
        EXPECT_THAT(record.count("cudaGraphAddKernelNode"), ::testing::AllOf(::testing::Gt(20), ::testing::Le(35)));
        EXPECT_EQ(record.count("cudaGraphLaunch"), 1);
        EXPECT_EQ(record.count("cudaLaunchKernelEx"), 0);
        // Failing the device saves running the kernels.
        emulator::inject_error(0, cudaErrorLaunchFailure);
    }
}

TEST_F(Counts, AGraphIsBuiltOnceForPartitionsThatAreAlikeAndGivesEachItsOwnSums) {
    const auto device = backend({.min_window_bits = 4, .max_window_bits = 5, .placement = cuda::Placement::resident});
    const TransparentKey<Bn254> key(40, 1, 5, 6);
    const auto resident = device->load(key.key());
    Random random(3);
    const auto graphs_built = [&](Values kind, std::size_t rows, B1Sum b1, VectorForm form = VectorForm::packed) {
        const KnownPartition partition(*device, key, KnownPartition<Bn254>::draw(key, rows, kind, random, form));
        emulator::take_record();
        EXPECT_EQ(partition.wrong_sums(*resident, b1), "");
        const emulator::Record record = emulator::take_record();
        EXPECT_EQ(record.count("cudaGraphLaunch"), 1);
        return record.count("cudaGraphCreate");
    };
    for (const std::size_t expected : {1, 0}) {
        EXPECT_EQ(graphs_built(Values::uniform, 30, B1Sum::skip), expected);
        EXPECT_EQ(graphs_built(Values::units, 30, B1Sum::skip), expected);
        EXPECT_EQ(graphs_built(Values::uniform, 29, B1Sum::skip), expected);
        EXPECT_EQ(graphs_built(Values::uniform, 30, B1Sum::compute), expected);
        EXPECT_EQ(graphs_built(Values::uniform, 30, B1Sum::skip, VectorForm::plain), expected);
    }
}

TEST_F(Counts, JointWitnessesReadTheirBasesOnceAndKeptBasesAreNeverRead) {
    const TransparentKey<Bn254> key(128, 0, 7, 1000);
    Random random(4);
    const auto base_bytes = [&](std::uint64_t kept_bytes, std::size_t count) {
        cuda::Tuning tuning = placed(tiny_tuning, cuda::Placement::all_streamed);
        tuning.kept_bytes = kept_bytes;
        const auto device = backend(tuning);
        const auto resident = device->load(key.key());
        const KnownPartition partition(*device, key, KnownPartition<Bn254>::draw(key, 9, Values::units, random));
        emulator::take_record();
        const std::vector others(count - 1, partition.view());
        const auto first = resident->start_jointly(partition.view(), B1Sum::skip, others);
        for (const auto& sums : first->await_other_sums())
            resident->start_with(partition.view(), B1Sum::skip, sums)->await_sums();
        const std::vector<emulator::Operation> calls = emulator::take_record().calls;
        std::uint64_t bytes = 0;
        // Nothing else is uploaded in copies as large as a chunk of bases.
        for (const emulator::Operation& call : calls) bytes += call.uploads && call.bytes >= 32 * 64 ? call.bytes : 0;
        return bytes;
    };
    constexpr std::uint64_t h_bytes = 128 * 64, witness_bytes = 4 * h_bytes;
    EXPECT_EQ(base_bytes(0, 3), witness_bytes + 3 * h_bytes);
    EXPECT_EQ(base_bytes(h_bytes / 2 + 100, 2), witness_bytes + 2 * h_bytes / 2);
    EXPECT_EQ(base_bytes(h_bytes + h_bytes / 4, 2), witness_bytes - h_bytes / 4);
}

}  // namespace
}  // namespace millrace::testing

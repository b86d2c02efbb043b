#include <algorithm>

#include "common/formats/primes.hpp"
#include "common/parallel/parallel.hpp"
#include "common/segment/layout.hpp"
#include "tests/support/files.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::testing {
namespace {

const Scalar modulus = scalar_modulus(CurveId::bls12_381);

/// Values on both sides of every boundary of the packed form.
std::vector<Scalar> mixed_values(std::size_t count, unsigned wide_percent, std::mt19937_64& random) {
    const Scalar narrow[] = {Scalar{0}, Scalar{1}, Scalar{127}, modulus - Scalar{1}, modulus - Scalar{127}};
    std::vector<Scalar> values(count);
    for (Scalar& value : values) {
        const Scalar wide[] = {Scalar{128}, modulus - Scalar{128}, Scalar{1, 0, 0, 1}, modulus - Scalar{1, 1},
                               Scalar{random(), random(), random(), random() >> 4}};
        value = (random() % 100 < wide_percent ? wide : narrow)[random() % 5];
    }
    return values;
}

/// Segments as strings, for damaging.
PartitionView read_copies(const std::vector<std::string>& segments, const SegmentTag& tag) {
    std::vector<std::span<const std::byte>> spans;
    spans.reserve(segments.size());
    for (const std::string& segment : segments) spans.push_back(std::as_bytes(std::span(segment)));
    return read_partition(spans, tag);
}

std::vector<std::string> copies_of(const HeapPartition& partition) {
    std::vector<std::string> copies;
    for (const auto& used : partition.view.segments) {
        copies.emplace_back(reinterpret_cast<const char*>(used.data()), used.size());
    }
    return copies;
}

TEST(Partition, GivesBackItsValuesAndIsNeverLargerThanPlain) {
    std::mt19937_64 random(1);
    for (const std::size_t rows : {1, 31, 33, 4095, 4096, 4097, 13000}) {
        for (const unsigned wide_percent : {0, 5, 97, 100}) {
            const auto witness = mixed_values(rows + 7, wide_percent, random),
                       a = mixed_values(rows, wide_percent, random), b = mixed_values(rows, wide_percent, random),
                       c = mixed_values(rows, wide_percent, random);
            const std::uint64_t segment_bytes = min_segment_bytes + random() % 8000 * 32;
            const HeapPartition packed(modulus, witness, a, b, {}, segment_bytes);
            const HeapPartition plain(modulus, witness, a, b, c, segment_bytes);
            for (const HeapPartition* partition : {&packed, &plain}) {
                EXPECT_TRUE(unpack_vector(partition->view, VectorId::witness, modulus) == witness);
                EXPECT_TRUE(unpack_vector(partition->view, VectorId::a, modulus) == a);
                EXPECT_TRUE(unpack_vector(partition->view, VectorId::b, modulus) == b);
                EXPECT_EQ(partition->view.c_is_derived, partition == &packed);
                EXPECT_EQ(partition->view.segments.size(), partition->usage.segments);
            }
            EXPECT_TRUE(unpack_vector(plain.view, VectorId::c, modulus) == c);
            EXPECT_LE(packed.usage.bytes + 32 * rows, plain.usage.bytes);
            EXPECT_GT(plain.usage.bytes, 32 * (4 * rows + 7));
        }
    }
}

TEST(Partition, TakesAByteForASmallValueAndFallsBackToPlainBlockByBlock) {
    std::mt19937_64 random(2);
    const std::vector<Scalar> narrow = mixed_values(block_elements, 0, random);
    std::vector<Scalar> witness = mixed_values(block_elements, 100, random);
    witness.insert(witness.end(), narrow.begin(), narrow.end());
    const HeapPartition partition(modulus, witness, narrow, narrow);
    EXPECT_FALSE(partition.view[VectorId::witness].blocks[0].packed);
    EXPECT_TRUE(partition.view[VectorId::witness].blocks[1].packed);
    EXPECT_EQ(partition.usage.bytes, sizeof(layout::SegmentHeader) + 4 * 32 + (32 + 3) * block_elements);
}

TEST(Partition, FitsOneSegmentOfItsWorstCaseSize) {
    std::mt19937_64 random(3);
    const std::vector<Scalar> values = mixed_values(9001, 100, random);
    const std::uint64_t bytes = worst_case_bytes({values.size(), values.size(), VectorForm::plain});
    const HeapPartition partition(modulus, values, values, values, values, bytes);
    EXPECT_EQ(partition.usage.segments, 1U);
    EXPECT_LT(bytes - partition.usage.bytes, 4096U);
}

TEST(PartitionWriter, TakesBlocksFromManyThreadsInAnyOrderAndOpensOnlyTheSegmentsThatItUses) {
    constexpr std::size_t blocks = 40;
    std::mt19937_64 random(4);
    const std::vector<Scalar> values = mixed_values(blocks * block_elements, 20, random);
    const PartitionShape shape{values.size(), values.size()};
    HeapSegments lease(shape, min_segment_bytes);
    const auto segments = lease.writable();
    std::size_t opened = 0;
    const auto open = [&](std::size_t index) {
        EXPECT_EQ(index, opened++);
        return segments[index];
    };
    PartitionWriter writer({segments.size(), open}, {}, shape);
    parallel_for(3 * blocks, [&](std::size_t task) {
        const std::size_t index = task * 7 % blocks;
        BlockBuilder block(modulus);
        for (const Scalar& value : std::span(values).subspan(index * block_elements, block_elements)) block.add(value);
        writer.write(static_cast<VectorId>(task / blocks), index, block);
    });
    EXPECT_EQ(writer.finish().segments, opened);
    EXPECT_LT(opened, segments.size());
    const PartitionView view = read_partition(lease.readable(), {});
    for (const VectorId id : {VectorId::witness, VectorId::a, VectorId::b}) {
        EXPECT_TRUE(unpack_vector(view, id, modulus) == values);
    }
}

TEST(PartitionWriter, RefusesToRunPastItsLease) {
    PartitionWriter writer({0, nullptr}, {}, {1, 0});
    BlockBuilder block(modulus);
    block.add_integer(1);
    EXPECT_TRUE(fails_with(Fault::system, "does not fit", [&] { writer.write(VectorId::witness, 0, block); }));
}

TEST(PartitionReader, NamesEachKindOfDamage) {
    using layout::BlockHeader;
    using layout::SegmentHeader;
    std::mt19937_64 random(5);
    const HeapPartition good(modulus, mixed_values(2 * block_elements, 100, random), {Scalar{1}}, {Scalar{2}}, {},
                             min_segment_bytes);
    ASSERT_EQ(good.usage.segments, 2U);
    constexpr std::size_t block = sizeof(SegmentHeader);
    const auto used = static_cast<std::uint32_t>(good.view.segments[1].size());
    const std::tuple<std::size_t, std::uint32_t, const char*> changes[] = {
        {offsetof(SegmentHeader, magic), 0, "no header"},
        {offsetof(SegmentHeader, version), 2, "another version"},
        {offsetof(SegmentHeader, epoch), 1, "another epoch"},
        {offsetof(SegmentHeader, partition), 1, "another epoch"},
        {offsetof(SegmentHeader, attempt), 1, "another epoch"},
        {offsetof(SegmentHeader, index), 0, "out of order"},
        {offsetof(SegmentHeader, rows), 2, "disagrees"},
        {offsetof(SegmentHeader, used_bytes), used + 32, "out of bounds"},
        {offsetof(SegmentHeader, used_bytes), used - 32, "runs past"},
        {offsetof(SegmentHeader, used_bytes), used - 64, "a block is missing"},
        {block + offsetof(BlockHeader, index), 0, "repeated"},
        {block + offsetof(BlockHeader, index), 2, "outside every vector"},
        {block + offsetof(BlockHeader, vector), 3, "outside every vector"},
    };
    for (const auto& [offset, value, words] : changes) {
        std::vector<std::string> segments = copies_of(good);
        segments[1] = patched(segments[1], offset, value);
        EXPECT_TRUE(fails_with(Fault::system, words, [&] { read_copies(segments, good.tag); }));
    }
    EXPECT_TRUE(fails_with(Fault::system, "it is missing", [&] { read_copies({copies_of(good)[0]}, good.tag); }));
}

TEST(PartitionReader, GivesOnlyBlocksInsideASegmentWithChangedBytes) {
    std::mt19937_64 random(6);
    const std::vector<Scalar> values = mixed_values(40, 5, random);
    const HeapPartition good(modulus, values, values, values);
    const auto read_and_unpack = [&](const std::string& content) {
        const std::vector<std::string> segments{content};
        const PartitionView view = read_copies(segments, good.tag);
        for (const VectorId id : layout::all_vectors) {
            for (const Block& block : view[id].blocks) {
                ASSERT_LE(block.offset + (block.packed ? 32 * block.wide_count + block.count : 32 * block.count),
                          content.size());
            }
            unpack_vector(view, id, modulus);
        }
    };
    EXPECT_GT(count_refused_mutations(copies_of(good)[0], 5000, read_and_unpack), 500U);
}

TEST(UnpackBlock, HoldsMarkersWrittenAfterTheCheckToTheSideArray) {
    std::vector<Scalar> values(64, Scalar{1});
    values[5] = Scalar{1000};
    HeapPartition partition(modulus, values, values, values);
    const Block block = partition.view[VectorId::witness].blocks[0];
    std::memset(&partition.segments.writable()[0][block.offset + sizeof(Scalar)], wide_marker, block.count);
    std::vector<Scalar> expected(64);
    expected[0] = Scalar{1000};
    EXPECT_TRUE(unpack_vector(partition.view, VectorId::witness, modulus) == expected);
}

}  // namespace
}  // namespace millrace::testing

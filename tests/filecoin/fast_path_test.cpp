#include <gtest/gtest.h>

#include "common/base/units.hpp"
#include "common/filecoin/partition_file.hpp"
#include "synth_worker/filecoin/native_circuit.hpp"
#include "synth_worker/filecoin/plain/description.hpp"
#include "tests/filecoin/helpers.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/files.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::filecoin {
namespace {

Partition fabricated_partition(const Shape& shape, std::uint64_t seed) {
    return fabricate(ProofType::current(shape), seed).partitions.back();
}

std::vector<Element> whole_vector(const Synthesised& written, VectorId id) {
    std::vector<Element> values;
    for (std::size_t index = 0; index < written.view[id].blocks.size(); ++index) {
        for (const Element& value : written.block(id, index)) values.push_back(value);
    }
    return values;
}

/// Multiplies the plain system's matrices by its witness.
void expect_as_described(const Partition& partition, const Synthesised& written) {
    ASSERT_TRUE(written.usage);
    const std::vector<Element> a = whole_vector(written, VectorId::a), b = whole_vector(written, VectorId::b);
    std::vector<Element> witness;
    std::size_t row = 0, wrong_rows = 0, false_rows = 0;
    const auto evaluate = [&](const std::vector<Term>& terms) {
        Element sum{};
        for (const auto& [wire, coefficient] : terms) {
            const Element& value = witness.at(wire);
            if (!value.plain.is_zero())
                sum = sum + (value == Element::of(1) ? Element{coefficient} : Element{coefficient} * value);
        }
        return sum;
    };
    const auto on_row = [&](const Constraint& terms) {
        wrong_rows += evaluate(terms.a) != a.at(row) || evaluate(terms.b) != b.at(row) ? 1 : 0;
        false_rows += a[row] * b[row] != evaluate(terms.c) ? 1 : 0;
        ++row;
    };
    describe(partition, {[&](const Element& value) { witness.push_back(value); }, on_row});
    EXPECT_EQ(wrong_rows, 0);
    EXPECT_EQ(false_rows, 0);
    EXPECT_TRUE(whole_vector(written, VectorId::witness) == witness);

    const std::size_t inputs = partition.type.shape.inputs();
    EXPECT_EQ(std::vector(a.begin() + row, a.end()), std::vector(witness.begin(), witness.begin() + inputs));
    EXPECT_EQ(std::vector(b.begin() + row, b.end()), std::vector<Element>(inputs));
}

TEST(FastPath, EqualsTheDescriptionOfAPostOnEveryPath) {
    Shape window = Shape::parse("wpost-64g");
    window.sectors = 11;
    window.challenges = 2;
    for (const Shape& shape : {window, Shape::parse("winning-2k")}) {
        testing::on_every_cpu_path([&] {
            const Partition partition = fabricated_partition(shape, static_cast<std::uint64_t>(active_cpu_path));
            expect_as_described(partition, Synthesised(partition));
        });
    }
}

TEST(FastPath, EqualsTheDescriptionOfAPorepWithProductionsTreesAndLayers) {
    Shape shape = Shape::parse("porep-64g");
    shape.challenges = 1;
    const Partition partition = fabricated_partition(shape, 1);
    expect_as_described(partition, Synthesised(partition, Synthesiser::Threads::one));
}

TEST(FastPath, EqualsTheDescriptionOfSnapDeals) {
    const Partition partition = fabricated_partition(Shape::parse("snap-2k"), 2);
    expect_as_described(partition, Synthesised(partition));
}

TEST(FastPath, FitsItsLeaseAtAnySegmentSizeAndLeasesLittleMore) {
    for (const char* id : {"porep-2k", "snap-2k", "wpost-512m", "winning-32g"}) {
        const Partition partition = fabricated_partition(Shape::parse(id), 3);
        for (const std::uint64_t segment_bytes : {min_segment_bytes, 2 * min_segment_bytes + 4096, 2 * mebibyte}) {
            const Synthesised written(partition, Synthesiser::Threads::all, segment_bytes);
            ASSERT_TRUE(written.usage) << id;
            if (segment_bytes < mebibyte) continue;
            EXPECT_LE(written.leased_segments, written.usage->segments * 9 / 8 + 1);
        }
    }
    EXPECT_LT(Synthesiser(Shape::parse("porep-32g")).segments(16 * mebibyte) * 16 * mebibyte, 600'000'000);
}

TEST(FastPath, NeedsNoneOfTheNodesAlongAPathToBeRight) {
    const Partition partition = fabricated_partition(Shape::parse("wpost-8m"), 4);
    Partition misleading = partition;
    std::get<Post>(misleading.body).sectors[1].openings[3].node(partition.type.shape.replica_tree(), 2) =
        Element::of(5);
    expect_as_described(partition, Synthesised(misleading));
}

/// As a client that skips its own check could send them.
TEST(NativeCircuit, RefusesAPartitionThatDoesNotSatisfyItAndSaysWhy) {
    const auto refuses = [](const Partition& partition, std::string_view words) {
        const NativeCircuit circuit(partition.type.shape);
        testing::HeapSegments segments(circuit.synthesiser().vectors(), mebibyte);
        const MappedFile file(write_partition_file(partition), "the partition");
        return testing::fails_with(Fault::input, words, [&] {
            static_cast<void>(circuit.synthesise(file, Synthesiser::Threads::all, segments.writable(), {}));
        });
    };
    const Partition good = fabricated_partition(Shape::parse("wpost-2k"), 5);
    Partition other_randomness = good, broken_path = good;
    std::get<Post>(other_randomness.body).randomness = Element::of(1);
    EXPECT_TRUE(refuses(other_randomness, "sector 1: a path of challenge"));
    std::get<Post>(broken_path.body).sectors[1].openings[9].node(good.type.shape.replica_tree(), 0) = Element::of(1);
    EXPECT_TRUE(refuses(broken_path, "sector 3: a path does not lead to its root"));
}

}  // namespace
}  // namespace millrace::filecoin

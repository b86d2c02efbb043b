// Unpacking and the quotient, read back from the device.
#include "gpu_worker/cuda/device.hpp"
#include "gpu_worker/cuda/quotient.hpp"
#include "gpu_worker/cuda/staging.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::testing {
namespace {

std::vector<Scalar> read_back(const cuda::Stream& stream, const Scalar* device, std::size_t count) {
    std::vector<Scalar> values(count);
    stream.download(values.data(), device, count * sizeof(Scalar));
    stream.await();
    return values;
}

/// The polynomial through `values` on the domain, at a point off it, by Lagrange's formula.
template <class Fr>
Fr interpolate(const std::vector<Fr>& values, const Domain<Fr>& domain, const Fr& point) {
    Fr numerator = Fr::zero();
    Fr denominator = Fr::one();
    Fr node = Fr::one();
    for (const Fr& value : values) {
        numerator = numerator * (point - node) + value * node * denominator;
        denominator *= point - node;
        node *= domain.root;
    }
    return numerator * (denominator * Fr::from_u64(domain.size())).inverse() *
           (power(point, domain.size()) - Fr::one());
}

template <class Curve>
class Vectors : public DeviceTest {
protected:
    using Fr = typename Curve::Fr;

    /// Compares every row of a small domain, and a sample of a large one's.
    void expect_quotient(const Domain<Fr>& domain, const cuda::Tuning& tuning, cuda::ThirdVector third) {
        cuda::open_device(uuid);
        const cuda::Stream stream;
        cuda::Arena arena;
        cuda::Quotient quotient(arena, cuda::scalar_kernels(Curve::id), cuda::plan_ntt(domain, tuning));
        arena.allocate("the test");
        quotient.upload_tables(stream);

        std::array<std::vector<Fr>, 3> abc;
        for (unsigned i = 0; i < 3; ++i) {
            abc[i] = draw_values<Fr>(Values::uniform, domain.size(), random);
            stream.await_upload<Scalar>(quotient.vector(i), plain_values(abc[i]));
        }
        for (std::size_t i = 0; third == cuda::ThirdVector::derived && i < domain.size(); ++i)
            abc[2][i] = abc[0][i] * abc[1][i];
        quotient.enqueue(stream, third);
        const std::vector<Scalar> h = read_back(stream, quotient.vector(0), domain.size());

        const std::size_t samples =
            std::clamp<std::size_t>((1 << 16) / domain.size(), 2, std::max<std::size_t>(domain.size(), 2));
        for (std::size_t sample = 0; sample < samples; ++sample) {
            const std::size_t row = (samples >= domain.size() ? sample : random()) % domain.size();
            const Fr x = domain.shift * power(domain.root, row);
            const Fr known =
                interpolate(abc[0], domain, x) * interpolate(abc[1], domain, x) - interpolate(abc[2], domain, x);
            ASSERT_EQ(h[row], known.to_int())
                << "row " << row << " of 2^" << domain.log_size << ", tiles of 2^" << tuning.ntt_tile_bits;
        }
    }

    /// The partition's vectors, one after another.
    std::vector<Scalar> unpack(const PartitionView& partition, std::uint64_t staging_bytes = 1 << 30) {
        cuda::open_device(uuid);
        const std::uint64_t wires = partition[VectorId::witness].size;
        const std::uint64_t rows = partition[VectorId::a].size;
        const std::uint64_t total = wires + 2 * rows + partition[VectorId::c].size;
        const cuda::Stream stream;
        cuda::Arena arena;
        const cuda::StagingMemory memory(arena, wires, rows, staging_bytes, 2);
        const auto values = arena.plan<Scalar>(total);
        arena.allocate("the test");
        Scalar* a = values.data() + wires;
        const cuda::Stream upload;
        const cuda::PinnedMemory tasks(memory.max_blocks * sizeof(cuda::UnpackTask));
        cuda::Timeline times(memory.max_pieces);
        cuda::Staging staging(memory, cuda::scalar_kernels(Curve::id));
        times.begin(upload, stream);
        staging.begin(partition, {0, partition[VectorId::witness].blocks.size(), true},
                      {values.data(), a, a + rows, a + 2 * rows},
                      {&upload, &stream, &times, tasks.as<cuda::UnpackTask>()});
        staging.enqueue_witness();
        staging.enqueue_rows();
        return read_back(stream, values.data(), total);
    }

    /// A witness of one block, as given.
    std::vector<Scalar> unpack(const std::vector<Scalar>& wide, const std::vector<std::int8_t>& bytes) {
        std::vector<Scalar> segment = wide;
        segment.resize(wide.size() + bytes.size() / sizeof(Scalar) + 1);
        std::copy(bytes.begin(), bytes.end(), reinterpret_cast<std::int8_t*>(&segment[wide.size()]));
        const auto wide_count = static_cast<std::uint32_t>(wide.size());
        const auto count = static_cast<std::uint32_t>(bytes.size());
        const Block block = bytes.empty() ? Block{0, 0, wide_count, 0, false} : Block{0, 0, count, wide_count, true};
        return unpack({{std::as_bytes(std::span(segment))}, {VectorView{block.count, {block}}}});
    }

    Random random{2};
};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(Vectors, Curves);

TYPED_TEST(Vectors, QuotientMatchesLagrangesFormulaHoweverItIsCutIntoPasses) {
    for (const std::uint32_t tile_bits : {1, 2, 3, 5}) {
        for (unsigned log_size = 0; log_size <= 7; ++log_size) {
            this->expect_quotient(
                zkey_domain<TypeParam>(log_size), {.ntt_tile_bits = tile_bits, .ntt_table_bits = 5},
                log_size % 2 == tile_bits % 2 ? cuda::ThirdVector::given : cuda::ThirdVector::derived);
        }
    }
}

TYPED_TEST(Vectors, QuotientMatchesLagrangesFormulaWithFullTiles) {
    for (const unsigned log_size : {9, 10, 11, 13, 18, 20, 21}) {
        if (log_size > 13 && !this->is_real()) break;
        this->expect_quotient(zkey_domain<TypeParam>(log_size), {}, cuda::ThirdVector::derived);
    }
}

TYPED_TEST(Vectors, QuotientTakesAShiftThatIsNoRootOfUnity) {
    auto domain = zkey_domain<TypeParam>(6);
    domain.shift = TypeParam::Fr::from_u64(25);
    this->expect_quotient(domain, tiny_tuning, cuda::ThirdVector::given);
}

TYPED_TEST(Vectors, UnpackingGivesBackPackedAndPlainBlocksFromSeveralSegments) {
    using Fr = typename TypeParam::Fr;
    const auto draw = [&](Values kind, std::size_t count) {
        return plain_values(draw_values<Fr>(kind, count, this->random));
    };
    const std::size_t rows = block_elements + 513;
    for (const bool plain : {false, true}) {
        const std::vector<Scalar> vectors[] = {draw(Values::mostly_bits, 2 * block_elements + 31),
                                               draw(Values::uniform, rows), draw(Values::any_length, rows),
                                               draw(Values::units, plain ? rows : 0)};
        const HeapPartition partition(Fr::modulus(), vectors[0], vectors[1], vectors[2], vectors[3], min_segment_bytes);
        ASSERT_GT(partition.view.segments.size(), 1);
        std::vector<Scalar> all;
        for (const auto& vector : vectors) all.insert(all.end(), vector.begin(), vector.end());
        for (const std::uint64_t staging_bytes : {1, 200'000, 1 << 30}) {
            EXPECT_TRUE(this->unpack(partition.view, staging_bytes) == all) << staging_bytes;
        }
    }
}

TYPED_TEST(Vectors, UnpackingGivesZeroForSurplusMarkersAndUnreducedScalars) {
    const Scalar r = TypeParam::Fr::modulus();
    const Scalar largest = r - Scalar{1};
    const std::vector<Scalar> wide = {r, largest, Scalar{} - Scalar{1}};
    std::vector<Scalar> expected = {{}, largest, {}};
    EXPECT_TRUE(this->unpack(wide, {}) == expected);
    expected.resize(block_elements);
    EXPECT_TRUE(this->unpack(wide, std::vector<std::int8_t>(block_elements, wide_marker)) == expected);
}

}  // namespace
}  // namespace millrace::testing

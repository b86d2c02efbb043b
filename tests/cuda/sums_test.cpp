// The MSMs, through the back end, on keys whose sums can be worked out in the scalar field.
#include <future>

#include <deque>
#include "gpu_worker/groth16/self_test.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::testing {
namespace {

struct Shape {
    std::size_t wires;
    unsigned log_size;
    std::size_t rows;
    /// Bases repeat after this many, one of which is at infinity.
    std::size_t period;
    QuotientBasis basis = QuotientBasis::coset_values;
};

template <class Curve>
class Sum : public DeviceTest {
protected:
    using Fr = typename Curve::Fr;
    using Partition = KnownPartition<Curve>;

    void expect_known_sums(const cuda::Tuning& tuning, const Shape& shape, std::span<const Values> kinds,
                           VectorForm form = VectorForm::packed) {
        const auto device = backend(tuning);
        const TransparentKey<Curve> key(shape.wires, shape.wires / 8, shape.log_size, shape.period, shape.basis);
        const auto resident = device->load(key.key());
        for (const Values kind : kinds) {
            const Partition partition(*device, key, Partition::draw(key, shape.rows, kind, random, form));
            EXPECT_EQ(partition.wrong_sums(*resident), "")
                << shape.wires << " wires, values of kind " << static_cast<int>(kind);
        }
    }

    void expect_known_sums(const cuda::Tuning& tuning, const Shape& shape, Values kind,
                           VectorForm form = VectorForm::packed) {
        expect_known_sums(tuning, shape, {&kind, 1}, form);
    }

    Random random{1};
};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(Sum, Curves);

TYPED_TEST(Sum, IsRightForEveryKindOfScalarInSeveralChunks) {
    this->expect_known_sums(tiny_tuning, {70, 4, 13, 1000}, every_kind_of_values);
}

TYPED_TEST(Sum, IsRightWithAnyNumberOfMultiples) {
    constexpr Values kinds[] = {Values::extreme, Values::mostly_bits};
    for (const std::uint32_t multiples : {2, 3, 7, 16}) {
        cuda::Tuning tuning = placed(tiny_tuning, cuda::Placement::precomputed);
        tuning.max_multiples = multiples;
        tuning.sort_bins = 16;
        this->expect_known_sums(tuning, {37, 2, 3, 5}, kinds);
    }
}

TYPED_TEST(Sum, IsRightWhenBasesAreEqualOppositeAndInfinite) {
    // With one finite base, equal scalars double it and opposite ones cancel it.
    constexpr Values kinds[] = {Values::all_equal, Values::units, Values::uniform};
    for (const std::uint32_t drop_percent : {0, 101}) {
        cuda::Tuning tuning = tiny_tuning;
        tuning.drop_percent = drop_percent;
        this->expect_known_sums(tuning, {45, 3, 8, 2}, kinds, VectorForm::plain);
    }
}

TYPED_TEST(Sum, IsInfinityWhenEveryBaseIs) {
    for (const cuda::Placement placement : every_placement) {
        this->expect_known_sums(placed(tiny_tuning, placement), {40, 2, 3, 1}, Values::uniform);
    }
}

TYPED_TEST(Sum, IsRightForLengthsAroundAWarp) {
    for (const std::size_t wires : {1, 2, 31, 32, 33, 65}) {
        this->expect_known_sums(tiny_tuning, {wires, 0, 1, 5}, Values::mostly_bits);
    }
}

TYPED_TEST(Sum, IsRightAtEveryWindowWidth) {
    for (std::uint32_t bits = 2; bits <= (this->is_real() ? 19 : 9); ++bits) {
        const cuda::Tuning tuning{
            .min_window_bits = bits, .max_window_bits = bits, .placement = cuda::Placement::resident};
        this->expect_known_sums(tuning, {24, 1, 2, 1000}, Values::extreme);
    }
}

TYPED_TEST(Sum, IsRightWhenOneBucketFillsEverySliceAndRoundOfTheSort) {
    this->expect_known_sums({.placement = cuda::Placement::resident}, {3 * block_elements + 5, 2, 4, 3}, Values::units);
}

TYPED_TEST(Sum, IsRightForInputsThatFillTheDevice) {
    if (!this->is_real()) GTEST_SKIP() << "too large for the emulator";
    constexpr Values kinds[] = {Values::uniform, Values::all_equal, Values::mostly_bits};
    this->expect_known_sums({}, {(1 << 20) + 77, 17, 100'000, 4099}, kinds);
    for (const cuda::Placement placement : every_placement) {
        const cuda::Tuning tuning{.chunk_points = 1 << 16, .placement = placement, .staging_bytes = 1 << 20};
        this->expect_known_sums(tuning, {300'001, 17, 1 << 17, 7}, kinds, VectorForm::plain);
    }
}

TYPED_TEST(Sum, IsTheSameWhenRepeatedWithAndWithoutB1) {
    const auto device = this->backend(tiny_tuning);
    const TransparentKey<TypeParam> key(37, 1, 4, 6);
    const auto resident = device->load(key.key());
    const KnownPartition partition(*device, key,
                                   KnownPartition<TypeParam>::draw(key, 9, Values::any_length, this->random));
    for (const B1Sum b1 : {B1Sum::compute, B1Sum::skip, B1Sum::compute})
        EXPECT_EQ(partition.wrong_sums(*resident, b1), "");
}

TYPED_TEST(Sum, IsRightForPartitionsStartedFromSeveralThreads) {
    const auto device = this->backend(tiny_tuning);
    const TransparentKey<TypeParam> key(33, 1, 3, 6);
    const auto resident = device->load(key.key());
    const auto prove_some = [&](std::uint64_t seed) {
        Random own(seed);
        const KnownPartition partition(*device, key, KnownPartition<TypeParam>::draw(key, 7, Values::mostly_bits, own));
        std::string wrong;
        for (int i = 0; i < (this->is_real() ? 200 : 3); ++i) wrong += partition.wrong_sums(*resident);
        return wrong;
    };
    std::vector<std::future<std::string>> threads;
    for (unsigned i = 0; i < device->depth(); ++i) threads.push_back(std::async(std::launch::async, prove_some, i));
    EXPECT_NE(std::async(std::launch::async, [&] { return device->load(key.key()); }).get(), nullptr);
    for (auto& thread : threads) EXPECT_EQ(thread.get(), "");
}

TYPED_TEST(Sum, IsRightForWitnessesThatShareAPassOverPartlyKeptBases) {
    const std::size_t wires = this->is_real() ? 300'001 : 70;
    const TransparentKey<TypeParam> key(wires, 1, 6, 5);
    constexpr Values kinds[] = {Values::mostly_bits, Values::uniform, Values::zero, Values::units};
    for (const std::uint32_t economy : {0, 1}) {
        cuda::Tuning tuning = placed(this->is_real() ? cuda::Tuning{.chunk_points = 1 << 16} : tiny_tuning,
                                     cuda::Placement::all_streamed);
        tuning.min_economy = economy;
        tuning.kept_bytes = economy * (64 + wires / 2) * sizeof(G1Affine<TypeParam>);
        tuning.joint_witnesses = 3;
        const auto device = this->backend(tuning);
        const auto resident = device->load(key.key());
        std::deque<KnownPartition<TypeParam>> partitions;
        std::vector<PartitionView> others;
        for (const Values kind : kinds)
            others.push_back(
                partitions.emplace_back(*device, key, KnownPartition<TypeParam>::draw(key, 9, kind, this->random))
                    .view());
        const B1Sum b1 = economy == 0 ? B1Sum::compute : B1Sum::skip;
        // The partition before it is still using the memory that the pass needs.
        const auto earlier = resident->start(others[3], b1);
        const auto first = resident->start_jointly(others[0], b1, std::span(others).subspan(1));
        const auto sums = first->await_other_sums();
        ASSERT_EQ(sums.size(), 2);
        for (const std::size_t index : {1, 2})
            EXPECT_EQ(partitions[index].wrong_sums(
                          resident->start_with(others[index], b1, sums[index - 1])->await_sums(), b1),
                      "");
        EXPECT_EQ(partitions[0].wrong_sums(first->await_sums(), b1), "");
        EXPECT_EQ(partitions[3].wrong_sums(earlier->await_sums(), b1), "");
    }
}

TYPED_TEST(Sum, EndsOnAKeyOfNoiseAndLeavesTheDeviceSound) {
    const auto device = this->backend(tiny_tuning);
    const TransparentKey<TypeParam> key(20, 1, 2, 1000);
    const KnownPartition partition(*device, key,
                                   KnownPartition<TypeParam>::draw(key, 4, Values::any_length, this->random));
    std::vector<Limb> noise(20 * sizeof(G2Affine<TypeParam>) / sizeof(Limb));
    for (Limb& limb : noise) limb = this->random();
    ProvingKey<TypeParam> damaged = key.key();
    damaged.a = {reinterpret_cast<const std::byte*>(noise.data()), 20};
    damaged.b2 = {reinterpret_cast<const std::byte*>(noise.data()), 20};
    EXPECT_EQ(partition.wrong_sums(*device->load(damaged)), " A B2");
    EXPECT_EQ(partition.wrong_sums(*device->load(key.key())), "");
}

TYPED_TEST(Sum, PassesTheWorkersSelfTest) { EXPECT_NO_THROW(self_test(*this->backend(), TypeParam::id)); }

using ParamsSum = Sum<Bls12381>;

TEST_F(ParamsSum, IsRightHoweverTheQuotientIsCutIntoPasses) {
    for (const unsigned log_size : {0, 1, 2, 3, 4, 7}) {
        const Shape shape{log_size * 13 + 1, log_size, std::size_t{1} << log_size, 251, QuotientBasis::coefficients};
        cuda::Tuning tuning = tiny_tuning;
        tuning.chunk_points = 64;
        expect_known_sums(tuning, shape, Values::mostly_bits,
                          log_size % 2 == 0 ? VectorForm::plain : VectorForm::packed);
    }
    const unsigned log_size = is_real() ? 21 : 11;
    expect_known_sums({.placement = cuda::Placement::resident}, {100, log_size, 1500, 251, QuotientBasis::coefficients},
                      Values::uniform);
}

}  // namespace
}  // namespace millrace::testing

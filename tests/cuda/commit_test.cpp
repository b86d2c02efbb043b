// Batches of polynomials, through the back end.
#include <gmock/gmock.h>

#include <future>

#include "common/algebra/batch.hpp"
#include "common/algebra/linear_combination.hpp"
#include "tests/cuda/device_test.hpp"
#include "tests/cuda/known_batch.hpp"

namespace millrace::testing {

template <class Curve>
KzgSetup<Curve> make_test_setup(std::size_t points, std::size_t period) {
    std::vector<G1<Curve>> walk(points, G1<Curve>::from_affine(Curve::g1));
    for (std::size_t i = 1; i < points; ++i)
        walk[i] = i < period ? walk[i - 1].doubled() + Curve::g1 : walk[i - period];
    const auto affine = std::make_shared<std::vector<G1Affine<Curve>>>(points);
    batch_to_affine<typename Curve::Fp>(walk, *affine);
    return {.points = UnalignedSpan<G1Affine<Curve>>(*affine), .decoded = affine};
}

template <class Curve>
KnownBatch<Curve>::KnownBatch(Backend& backend, const KzgSetup<Curve>& setup, const Lengths& lengths,
                              const std::vector<Scalar>& scalars, const std::vector<Cut>& cuts)
    : segment(scalars.begin(), scalars.end()), view{.lengths = lengths} {
    for (auto cut = cuts.rbegin(); cut != cuts.rend(); ++cut)
        segment.insert(segment.begin() + cut->scalars, cut->gap, Scalar{7, 7, 7, 7});
    std::span<const Scalar> rest = segment;
    std::size_t done = 0;
    for (const Cut& cut : cuts) {
        view.pieces.push_back(rest.first(cut.scalars - done));
        rest = rest.subspan(cut.scalars - done + cut.gap);
        done = cut.scalars;
    }
    view.pieces.push_back(rest);
    pinned.emplace(backend, std::as_bytes(std::span(segment)));

    std::vector<Scalar> reduced = scalars;
    for (Scalar& scalar : reduced) scalar = scalar < Curve::Fr::modulus() ? scalar : Scalar{};
    const auto& points = *static_cast<const std::vector<G1Affine<Curve>>*>(setup.decoded.get());
    rest = reduced;
    for (const std::uint32_t length : lengths) {
        known_.push_back(linear_combination(std::span(points).first(length), rest.first(length)));
        rest = rest.subspan(length);
    }
}

template <class Curve>
std::string KnownBatch<Curve>::wrong_sums(const BatchSums<Curve>& result) const {
    if (result.sums.size() != known_.size()) return "their number";
    std::string wrong;
    for (std::size_t i = 0; i < known_.size(); ++i) {
        if (result.sums[i] != known_[i]) wrong += " " + std::to_string(i);
    }
    return wrong;
}

template KzgSetup<Bn254> make_test_setup(std::size_t, std::size_t);
template KzgSetup<Bls12381> make_test_setup(std::size_t, std::size_t);
template class KnownBatch<Bn254>;
template class KnownBatch<Bls12381>;

namespace {

template <class Curve>
class Commit : public DeviceTest {
protected:
    using Batch = KnownBatch<Curve>;

    void load(const cuda::Tuning& tuning, std::size_t points, std::size_t period = ~std::size_t{0}) {
        resident.reset();
        device = backend(tuning);
        setup = make_test_setup<Curve>(points, period);
        resident = device->load(setup);
    }

    std::string wrong_sums(const Lengths& lengths, Values kind, const std::vector<typename Batch::Cut>& cuts = {}) {
        return Batch(*device, setup, lengths, Batch::draw(lengths, kind, random), cuts).wrong_sums(*resident);
    }

    void TearDown() override {
        resident.reset();
        device.reset();
        DeviceTest::TearDown();
    }

    Random random{5};
    std::unique_ptr<Backend> device;
    KzgSetup<Curve> setup;
    std::unique_ptr<ResidentSetup<Curve>> resident;
};

using CommitCurves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(Commit, CommitCurves);

TYPED_TEST(Commit, IsRightForEveryKindOfScalarAndMixedLengths) {
    this->load(tiny_batch_tuning, 70);
    for (const Values kind : every_kind_of_values)
        EXPECT_EQ(this->wrong_sums({1, 70, 2, 33, 3, 16, 1}, kind), "") << "values of kind " << static_cast<int>(kind);
}

TYPED_TEST(Commit, IsRightWithAnyNumberOfMultiples) {
    for (const std::uint32_t multiples : {1, 2, 7, 64}) {
        cuda::Tuning tuning = tiny_batch_tuning;
        tuning.max_setup_multiples = multiples;
        this->load(tuning, 19);
        EXPECT_EQ(this->wrong_sums({19, 1, 5}, Values::extreme), "") << multiples;
        EXPECT_EQ(this->wrong_sums({9}, Values::uniform), "") << multiples;
    }
}

TYPED_TEST(Commit, IsRightWhenBasesAreEqualAndForASetupOfOnePoint) {
    for (const std::uint32_t points : {1, 34}) {
        this->load(tiny_batch_tuning, points, 1);
        for (const Values kind : {Values::all_equal, Values::units})
            EXPECT_EQ(this->wrong_sums({points, 1, points}, kind), "");
    }
}

TYPED_TEST(Commit, TakesTheEndsOfTheFieldAndCountsWhatIsPastThemAsZero) {
    const Scalar modulus = TypeParam::Fr::modulus();
    const Scalar last = (-TypeParam::Fr::one()).to_int();
    const Scalar ones{~Limb{0}, ~Limb{0}, ~Limb{0}, ~Limb{0}};
    this->load(tiny_batch_tuning, 4);
    const KnownBatch<TypeParam> batch(
        *this->device, this->setup, {1, 3, 1, 1, 1, 4, 4},
        {{}, {}, {}, {}, {1}, last, ones, last, last, last, last, modulus, {1}, ones >> 1, modulus >> 1});
    EXPECT_EQ(batch.wrong_sums(*this->resident), "");
}

TYPED_TEST(Commit, IsRightWhereverThePiecesAreCut) {
    const Lengths lengths{4, 1, 20, 7, 20, 2};
    this->load(tiny_batch_tuning, 20);
    for (const std::uint64_t one_cut_in : {1, 2, 3, 9}) {
        std::vector<typename KnownBatch<TypeParam>::Cut> cuts;
        for (std::size_t scalars = 1; scalars < 54; ++scalars) {
            // Gaps of 200 use up what may be copied along.
            constexpr std::size_t gaps[] = {0, 2, 3, 200};
            if (this->random() % one_cut_in == 0) cuts.push_back({scalars, gaps[this->random() % 4]});
        }
        EXPECT_EQ(this->wrong_sums(lengths, Values::any_length, cuts), "") << one_cut_in;
    }
}

TYPED_TEST(Commit, TakesOnePolynomialLongerThanAnyBatchOfSeveral) {
    cuda::Tuning tuning = tiny_batch_tuning;
    tuning.max_multiples = 1;
    this->load(tuning, 330);
    EXPECT_THAT(this->resident->plan(), ::testing::StartsWith("resident"));
    EXPECT_EQ(this->wrong_sums({330}, Values::uniform), "");
}

TYPED_TEST(Commit, RunsBatchesFromSeveralThreadsBesideAProof) {
    this->load(tiny_batch_tuning, 40);
    const TransparentKey<TypeParam> key(9, 1, 2, 4);
    const auto resident_key = this->device->load(key.key());
    const KnownPartition<TypeParam> partition(
        *this->device, key, KnownPartition<TypeParam>::draw(key, 3, Values::mostly_bits, this->random));
    const auto start = [&](const Lengths& lengths) {
        const auto scalars = KnownBatch<TypeParam>::draw(lengths, Values::uniform, this->random);
        return std::async(std::launch::async, [this, lengths, scalars] {
            const KnownBatch<TypeParam> batch(*this->device, this->setup, lengths, scalars);
            return batch.wrong_sums(*this->resident) + batch.wrong_sums(*this->resident);
        });
    };
    auto first = start({40, 30});
    auto second = start({2, 9, 1});
    EXPECT_EQ(partition.wrong_sums(*resident_key), "");
    EXPECT_EQ(first.get(), "");
    EXPECT_EQ(second.get(), "");
}

TYPED_TEST(Commit, IsRightAtTheSizesThatFillADevice) {
    if (!this->is_real()) GTEST_SKIP() << "too slow for the emulator";
    this->load({}, 1 << 15);
    Lengths mixed{4096, 20'001, 257};
    while (mixed.size() < 1500) mixed.push_back(1 + this->random() % 9);
    EXPECT_EQ(this->wrong_sums({1 << 15}, Values::uniform), "");
    EXPECT_EQ(this->wrong_sums(mixed, Values::uniform), "");
    EXPECT_EQ(this->wrong_sums(Lengths(8, 4096), Values::all_equal), "");
    EXPECT_EQ(this->wrong_sums(Lengths(full_batch.polynomials, 64), Values::units), "");
}

}  // namespace
}  // namespace millrace::testing

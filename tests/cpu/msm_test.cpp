#include "gpu_worker/cpu/msm.hpp"

#include <gtest/gtest.h>

#include "common/algebra/curves.hpp"
#include "tests/support/random.hpp"
#include "tests/support/toy_curve.hpp"

namespace millrace::testing {
namespace {

using Fp = ToyCurve::Fp;
using Fr = Bls12381::Fr;
constexpr Limb order = ToyCurve::order;
const std::vector<Affine<Fp>> multiples = ToyCurve::multiples();

TEST(PairAdder, AddsEveryPairOfTheToyCurveWithEitherSign) {
    std::vector<PointPair<Fp>> pairs;
    std::vector<Limb> expected;
    std::vector<Affine<Fp>> sums(4 * order * order);
    for (Limb i = 1; i < order; ++i) {
        for (Limb j = 1; j < order; ++j) {
            for (const int signs : {0, 1, 2, 3}) {
                const bool left = signs % 2 == 1, right = signs / 2 == 1;
                pairs.push_back({PointRef<Fp>::to(&multiples[i], left), PointRef<Fp>::to(&multiples[j], right),
                                 PointRef<Fp>::to(&sums[pairs.size()], left)});
                expected.push_back(((left ? order - i : i) + (right ? order - j : j)) % order);
            }
        }
    }
    PairAdder<Fp>().add(pairs);
    for (std::size_t i = 0; i < pairs.size(); ++i) {
        ASSERT_EQ(pairs[i].cancelled() ? Affine<Fp>{} : pairs[i].sum.value(), multiples[expected[i]]) << i;
    }
}

TEST(BucketAccumulator, GivesTheWeightedSumAtAnyBatchSizeAndSkew) {
    Random random(1);
    for (const std::size_t batch_size : {1, 2, 7, 64}) {
        BucketAccumulator<Fp> buckets(batch_size);
        for (unsigned round = 0; round < 200; ++round) {
            const unsigned log_buckets = round % 10;
            const std::size_t spread = 1 + random() % (std::size_t{1} << random() % (log_buckets + 1));
            buckets.reset(log_buckets);
            Limb expected = 0;
            for (Limb left = random() % 2000; left > 0; --left) {
                const std::size_t bucket = (std::size_t{1} << log_buckets) - 1 - random() % spread;
                const Limb k = 1 + random() % (order - 1);
                const bool negated = random() % 2 == 0;
                buckets.add(bucket, PointRef<Fp>::to(&multiples[k], negated));
                expected = (expected + (bucket + 1) * (negated ? order - k : k)) % order;
            }
            ASSERT_EQ(buckets.weighted_sum().to_affine(), multiples[expected]) << batch_size << ", " << round;
        }
    }
}

TEST(DigitReader, DigitsOfAnyWidthAddUpToTheScalar) {
    Random random(2);
    const Fr half = Fr::from_int(Fr::modulus() >> 1);
    std::vector<Fr> values = {Fr::zero(), Fr::one(), -Fr::one(), half, -half};
    while (values.size() < 50) values.push_back(random_element<Fr>(random));
    for (const Fr& value : values) {
        const SignedScalar scalar = SignedScalar::from(value.to_int(), Fr::modulus());
        for (unsigned step = 1; step <= 24; ++step) {
            Fr sum{}, weight = Fr::one();
            for (unsigned first = 0; first < 255; first += step) {
                const unsigned width = std::min(step, 255 - first);
                const std::int64_t digit = DigitReader(first, width).digit(scalar);
                ASSERT_LE(std::abs(digit), 1 << (width - 1));
                sum += Fr::from_u64(std::abs(digit)) * (digit < 0 ? -weight : weight);
                weight *= Fr::from_u64(Limb{1} << width);
            }
            ASSERT_EQ(scalar.is_negative() ? -sum : sum, value) << step;
        }
    }
}

/// Random bases of the toy curve, whose scalars lie in reverse order.
class ToyMsm {
public:
    using Draw = std::function<Scalar(Random&)>;

    explicit ToyMsm(std::size_t size)
        : points_(random_points(size)),
          bases_({{UnalignedSpan<Affine<Fp>>(points_), [=](std::size_t i) { return size - 1 - i; }}}, [](auto) {}),
          values_(size),
          bit_lengths_(size) {
        EXPECT_EQ(bases_.size(), size - std::count(points_.begin(), points_.end(), Affine<Fp>{}));
    }

    /// Draws the magnitudes; one in eight is negated.
    void draw_scalars(const Draw& draw) {
        expected_ = 0;
        for (std::size_t i = 0; i < points_.size(); ++i) {
            const Limb k = std::find(multiples.begin(), multiples.end(), points_[i]) - multiples.begin();
            Scalar magnitude = draw(random_);
            const bool negative = random_() % 8 == 0 && !magnitude.is_zero();
            scalars().set(points_.size() - 1 - i, negative ? Fr::modulus() - magnitude : magnitude, Fr::modulus());
            expected_ = (expected_ + magnitude.divide(order) * (negative ? order - k : k)) % order;
        }
    }

    [[nodiscard]] TablePlan plan(std::uint64_t max_bytes) const {
        return plan_tables(bases_.scalar_of(), bit_lengths_, sizeof(Affine<Fp>), max_bytes, 1);
    }

    [[nodiscard]] std::shared_ptr<MsmTables<Fp>> tables(const std::stop_token& stop = {}) const {
        auto tables = std::make_shared<MsmTables<Fp>>(plan(1 << 30));
        tables->fill(bases_, stop);
        return tables;
    }

    void expect_right_sum(const std::shared_ptr<MsmTables<Fp>>& tables = nullptr) {
        for (const unsigned threads : {1, 96}) {
            MsmMemory memory;
            Msm<Fp> msm(bases_, scalars(), memory, tables);
            DivisibleSum* const sums[] = {&msm};
            DivisibleSum::compute(sums, threads);
            EXPECT_EQ(msm.result().to_affine(), multiples[expected_])
                << points_.size() << " points, " << threads << " threads";
        }
    }

private:
    ScalarTable scalars() { return {values_, bit_lengths_}; }

    std::vector<Affine<Fp>> random_points(std::size_t size) {
        std::vector<Affine<Fp>> points(size);
        for (auto& point : points) point = multiples[random_() % order];
        return points;
    }

    Random random_{3};
    std::vector<Affine<Fp>> points_;
    Bases<Fp> bases_;
    std::vector<SignedScalar> values_;
    std::vector<std::uint8_t> bit_lengths_;
    Limb expected_ = 0;
};

Scalar wide(Random& random) { return {random(), random(), random(), random() % (Fr::modulus().limb[3] / 2)}; }
Scalar of_any_length(Random& random) { return wide(random) >> random() % 256; }
Scalar bit_or_wide(Random& random) { return random() % 2 == 0 ? Scalar{random() % 2} : wide(random); }
Scalar always_the_same(Random& /*random*/) { return {5, 6, 7, 8}; }

TEST(Msm, IsRightForEveryScalarLengthHoweverFinelyItIsCut) {
    for (const std::size_t size : {0, 1, 2, 33, 700, 40000}) {
        ToyMsm msm(size);
        msm.draw_scalars(of_any_length);
        msm.expect_right_sum();
    }
}

TEST(Msm, IsRightWithTablesForAnyWitnessNotJustTheOneTheyWerePlannedOn) {
    for (const std::size_t size : {40, 701, 20000}) {
        ToyMsm msm(size);
        msm.draw_scalars(bit_or_wide);
        const auto tables = msm.tables();
        ASSERT_TRUE(tables->ready());
        ASSERT_FALSE(tables->plan().wide_bases.empty() || tables->plan().bit_bases.empty());
        msm.expect_right_sum(tables);
        for (const auto draw : {bit_or_wide, of_any_length, always_the_same}) {
            msm.draw_scalars(draw);
            msm.expect_right_sum(tables);
        }
    }
}

TEST(MsmTables, AreNotReadyIfTheirOnlyChunkWasStopped) {
    ToyMsm msm(40);
    msm.draw_scalars(bit_or_wide);
    std::stop_source source;
    source.request_stop();
    EXPECT_FALSE(msm.tables(source.get_token())->ready());
}

TEST(TablePlan, StaysWithinItsMemory) {
    ToyMsm msm(5000);
    msm.draw_scalars(bit_or_wide);
    const std::uint64_t whole = msm.plan(1 << 30).bytes(sizeof(Affine<Fp>));
    const TablePlan smaller = msm.plan(whole - 1);
    EXPECT_FALSE(smaller.empty());
    EXPECT_LT(smaller.bytes(sizeof(Affine<Fp>)), whole);
    EXPECT_TRUE(msm.plan(1000).empty());
}

TEST(MsmPlan, SumsBitsInOneWindowOfTheirOwn) {
    const std::vector<std::uint8_t> bit_lengths = {1, 0, 254, 1, 1};
    const std::vector<std::uint32_t> scalar_of = {0, 1, 2, 3, 4};
    std::vector<std::uint32_t> memory(5);
    const std::vector<Window> windows = plan_windows(classify_terms(scalar_of, bit_lengths, {}, memory), 100);
    const auto with = [&](std::uint32_t base) {
        return std::count_if(windows.begin(), windows.end(), [&](const Window& window) {
            return std::count(window.bases.begin(), window.bases.end(), base) > 0;
        });
    };
    EXPECT_EQ(with(0), 1);
    EXPECT_EQ(with(1), 0);
    EXPECT_EQ(with(2), windows.size() - 1);
}

}  // namespace
}  // namespace millrace::testing

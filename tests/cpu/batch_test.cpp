#include <gtest/gtest.h>

#include <future>
#include <numeric>

#include "common/algebra/linear_combination.hpp"
#include "gpu_worker/cpu/batch_msm.hpp"
#include "gpu_worker/cpu/batch_scalars.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/cpu/setup_tables.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/random.hpp"
#include "tests/support/toy_curve.hpp"

namespace millrace::testing {
namespace {

/// Polynomials whose scalars are cut into pieces with no regard for where one ends.
struct TestBatch {
    std::vector<Scalar> scalars;
    BatchView view;

    TestBatch(const std::vector<std::uint32_t>& lengths, const std::function<Scalar()>& draw) {
        view.lengths = lengths;
        scalars.resize(view.size().scalars);
        std::generate(scalars.begin(), scalars.end(), draw);
        for (std::size_t first = 0, size = 1; first < scalars.size(); first += size, size *= 3) {
            view.pieces.emplace_back(&scalars[first], std::min(size, scalars.size() - first));
        }
    }

    /// `sum` of each polynomial's scalars.
    [[nodiscard]] auto map(const auto& sum) const {
        std::vector<decltype(sum(std::span(scalars)))> sums;
        std::size_t first = 0;
        for (const std::uint32_t length : view.lengths) {
            sums.push_back(sum(std::span(scalars).subspan(first, length)));
            first += length;
        }
        return sums;
    }
};

/// Dense, zero, all equal, tiny of either sign, sparse, of any length, and with the longest runs of ones.
template <class Fr>
std::vector<std::function<Scalar()>> scalar_kinds(Random& random) {
    const auto dense = [&random] { return random_element<Fr>(random).to_int(); };
    return {dense,
            [] { return Scalar{}; },
            [repeated = dense()] { return repeated; },
            [&random] { return (Fr::from_u64(random() % 5) - Fr::from_u64(2)).to_int(); },
            [&random, dense] { return random() % 50 == 0 ? dense() : Scalar{}; },
            [&random, dense] { return dense() >> random() % 256; },
            [&random] {
                const Scalar ones = (Scalar{} - Scalar{1}) >> (3 + random() % 253);
                return random() % 2 == 0 ? ones : (Fr::modulus() >> 1) + Scalar{random() % 2};
            }};
}

/// Random points of the toy curve, and a batch that has been recoded.
class ToyBatch : public ::testing::Test {
protected:
    using Fp = ToyCurve::Fp;
    using Fr = Bls12381::Fr;

    ToyBatch() {
        while (points.size() < 6000) points.push_back(multiples[logs.emplace_back(1 + random() % (order - 1))]);
    }

    void recode(const TestBatch& batch) {
        values.resize(batch.scalars.size());
        bit_lengths.resize(batch.scalars.size());
        shapes = recode_batch(batch.view, Fr::modulus(), {values, bit_lengths});
    }

    void recode_dense(std::size_t polynomials, std::uint32_t length) {
        recode(TestBatch(std::vector(polynomials, length), scalar_kinds<Fr>(random)[0]));
    }

    /// The toy curve's order is not r, so a scalar counts as whichever of v and v - r is nearer zero.
    void expect_right_sums(const TestBatch& batch, const PrefixTables<Fp>& tables) {
        recode(batch);
        const auto expected = batch.map([&](std::span<const Scalar> scalars) {
            Limb sum = 0;
            for (std::size_t i = 0; i < scalars.size(); ++i) {
                Scalar value = scalars[i], negated = Fr::modulus() - value;
                sum += logs[i] * (negated < value ? order - negated.divide(order) : value.divide(order));
            }
            return Xyzz<Fp>::from_affine(multiples[sum % order]);
        });
        for (const unsigned threads : {1, 96}) {
            EXPECT_TRUE(BatchMsm<Fp>(points, tables, shapes, {values, bit_lengths}).compute(threads) == expected)
                << threads << " threads";
        }
    }

    [[nodiscard]] PrefixTables<Fp> filled(TableShape shape) const {
        const auto table = std::make_shared<PrefixTable<Fp>>(shape);
        table->fill(points, {});
        return {table};
    }

    static constexpr Limb order = ToyCurve::order;
    const std::vector<Affine<Fp>> multiples = ToyCurve::multiples();
    Random random{1};
    std::vector<Limb> logs;
    std::vector<Affine<Fp>> points;
    std::vector<SignedScalar> values;
    std::vector<std::uint8_t> bit_lengths;
    std::vector<PolynomialShape> shapes;
};

TEST_F(ToyBatch, IsRightForMixedLengthsWithEveryKindOfTableAndScalar) {
    std::vector<std::uint32_t> lengths = {700, 1, 701, 2, 699};
    while (lengths.size() < 60) lengths.push_back(1 + random() % 40);
    for (const PrefixTables<Fp>& tables :
         {PrefixTables<Fp>{}, filled(TableShape::with_fixed_windows(700)), filled(TableShape::with_every_bit(700))}) {
        for (const auto& draw : scalar_kinds<Fr>(random)) expect_right_sums(TestBatch(lengths, draw), tables);
    }
}

TEST_F(ToyBatch, IsRightWhenOnePolynomialIsCutByItsPoints) {
    const auto draw = scalar_kinds<Fr>(random)[0];
    expect_right_sums(TestBatch({6000}, draw), {});
    for (const TableShape shape : {TableShape{1500, 9}, TableShape::with_every_bit(1500)}) {
        expect_right_sums(TestBatch({1500}, draw), filled(shape));
        const BucketMethod method = plan_batch(shapes, {&shape, 1}, 96).front().method;
        EXPECT_NE(method.kind, BucketMethod::Kind::separate_windows);
        EXPECT_GT(method.parts, 1U);
    }
}

TEST_F(ToyBatch, GetsATableOfItsOwnOnlyOnceThatPaysAndWhereItFits) {
    TableStore own, lent;
    own.set_limit(1 << 20);
    {
        SetupTables<Fp> tables(points, own, lent);
        recode_dense(1, 100);
        EXPECT_TRUE(tables.prepare_for(shapes).empty());
        for (int batch = 0; batch < 50; ++batch) tables.prepare_for(shapes);
        ASSERT_EQ(tables.prepare_for(shapes).size(), 1U);
        EXPECT_EQ(tables.prepare_for(shapes)[0]->shape().points, 128U);
        recode_dense(64, 500);
        EXPECT_EQ(tables.prepare_for(shapes).size(), 2U);
        recode_dense(64, 3000);
        EXPECT_EQ(tables.prepare_for(shapes).size(), 2U);
    }
    EXPECT_EQ(own.free_bytes(), 1U << 20);
}

TEST_F(ToyBatch, GetsLargerTablesFromLentMemoryAndLosesThemWithIt) {
    TableStore own, lent;
    SetupTables<Fp> tables(points, own, lent);
    lent.set_limit(1 << 30);
    recode_dense(1, 37);
    tables.learn_from(shapes);
    EXPECT_EQ(lent.free_bytes(), 1U << 30);

    recode_dense(4, 500);
    tables.learn_from(shapes);
    ASSERT_LT(lent.free_bytes(), 1U << 30);
    while (tables.prepare_for(shapes).empty()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    expect_right_sums(TestBatch({500, 512, 513}, scalar_kinds<Fr>(random)[0]), tables.prepare_for(shapes));
    lent.set_limit(0);
    EXPECT_TRUE(tables.prepare_for(shapes).empty());
}

TEST(BatchPlan, KeepsAnyNumberOfThreadsBusyWithOneLongPolynomial) {
    const PolynomialShape polynomial{.length = 1 << 20, .terms = 1 << 20, .mean_bits = 253, .max_bits = 254};
    for (unsigned threads = 1; threads <= 64; ++threads) {
        std::vector<double> loads(threads);
        for (const BatchPiece& piece : plan_batch({&polynomial, 1}, {}, threads)) {
            *std::min_element(loads.begin(), loads.end()) += piece.cost;
        }
        const double mean = std::accumulate(loads.begin(), loads.end(), 0.0) / threads;
        EXPECT_LT(*std::max_element(loads.begin(), loads.end()), 1.15 * mean) << threads;
    }
}

TEST(OddDigits, OfAnyWidthAddUpToTheScalar) {
    using Fr = Bls12381::Fr;
    Random random(2);
    std::vector<Fr> powers = {Fr::one()};
    while (powers.size() < TablePlan::scalar_bits) powers.push_back(powers.back().doubled());
    for (const auto& draw : scalar_kinds<Fr>(random)) {
        for (unsigned round = 0; round < 460; ++round) {
            const unsigned width = 2 + round % 23;
            const Scalar value = draw();
            const SignedScalar scalar = SignedScalar::from(value, Fr::modulus());
            Fr sum{};
            for_each_odd_digit(scalar, scalar.bit_length(), width, [&](unsigned bit, Limb half, bool negated) {
                EXPECT_LT(half, Limb{1} << (width - 2));
                sum += Fr::from_u64(2 * half + 1) * (negated ? -powers.at(bit) : powers.at(bit));
            });
            ASSERT_EQ(sum, Fr::from_int(value)) << width;
        }
    }
}

/// A setup whose points repeat every `period`.
template <class Curve>
class CpuCommitments : public ::testing::Test {
protected:
    using Fr = typename Curve::Fr;

    void load(std::size_t period) {
        points.clear();
        G1<Curve> point = G1<Curve>::from_affine(Curve::g1);
        for (std::size_t i = 0; i < 150; ++i, point = point.doubled().doubled() + point) {
            points.push_back(i < period ? point.to_affine() : points[i - period]);
        }
        setup = backend->load(KzgSetup<Curve>{.points = UnalignedSpan<G1Affine<Curve>>(points)});
    }

    [[nodiscard]] std::vector<G1<Curve>> plain_sums(const TestBatch& batch) const {
        return batch.map([&](std::span<const Scalar> scalars) {
            return linear_combination(std::span(points).first(scalars.size()), scalars);
        });
    }

    std::vector<G1<Curve>> commit(const TestBatch& batch) {
        return setup->commit(batch.view, [] {}).sums;
    }

    Random random{3};
    std::vector<G1Affine<Curve>> points;
    std::unique_ptr<Backend> backend = make_cpu_backend();
    std::unique_ptr<ResidentSetup<Curve>> setup;
};

using CommitmentCurves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(CpuCommitments, CommitmentCurves);

TYPED_TEST(CpuCommitments, EqualPlainSumsOnEveryPathAlsoOverEqualPoints) {
    for (const std::size_t period : {2, 150}) {
        this->load(period);
        for (const auto& draw : scalar_kinds<typename TypeParam::Fr>(this->random)) {
            const TestBatch batch({150, 1, 7, 8}, draw);
            const auto expected = this->plain_sums(batch);
            on_every_cpu_path([&] { EXPECT_TRUE(this->commit(batch) == expected); });
        }
    }
}

TYPED_TEST(CpuCommitments, AreRightSideBySideWhileTablesComeAndGo) {
    this->load(150);
    const TestBatch batch({100, 30, 30, 30}, scalar_kinds<typename TypeParam::Fr>(this->random)[0]);
    const auto expected = this->plain_sums(batch);
    const auto run = [&] {
        for (std::uint64_t round = 0; round < 10; ++round) {
            this->backend->lend_memory(round % 3 << 30);
            EXPECT_TRUE(this->commit(batch) == expected);
        }
    };
    auto other = std::async(std::launch::async, run);
    run();
}

TYPED_TEST(CpuCommitments, ReadNoInputAfterSayingSoAndSurviveScalarsPastTheModulus) {
    this->load(150);
    TestBatch batch(std::vector<std::uint32_t>(40, 16), scalar_kinds<typename TypeParam::Fr>(this->random)[0]);
    const auto expected = this->plain_sums(batch);
    int calls = 0;
    const auto spoil = [&] {
        ++calls;
        for (Scalar& scalar : batch.scalars) scalar = Scalar{} - Scalar{this->random() % 3 + 1};
        batch.scalars[0] = TypeParam::Fr::modulus();
    };
    EXPECT_TRUE(this->setup->commit(batch.view, spoil).sums == expected);
    EXPECT_EQ(calls, 1);
    for (const auto& sum : this->commit(batch)) EXPECT_TRUE(sum.to_affine().is_on_curve(TypeParam::b1));
}

}  // namespace
}  // namespace millrace::testing

#include <gmock/gmock.h>

#include <future>

#include "common/base/error.hpp"
#include "gpu_worker/cpu/admission.hpp"
#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/cpu/msm.hpp"
#include "gpu_worker/cpu/resident_bases.hpp"
#include "gpu_worker/groth16/known_answer.hpp"
#include "gpu_worker/groth16/self_test.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/heap_partition.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {
namespace {

template <class Curve>
class CpuBackend : public ::testing::Test {
protected:
    using Fr = typename Curve::Fr;

    std::unique_ptr<Backend> backend = make_cpu_backend();

    static std::vector<Scalar> plain(const std::vector<Fr>& values) {
        std::vector<Scalar> result(values.size());
        std::transform(values.begin(), values.end(), result.begin(), [](const Fr& value) { return value.to_int(); });
        return result;
    }

    /// In the plain form, c is drawn too, so that a back end which derived it would fail.
    static void expect_known_sums(ResidentKey<Curve>& resident, const TransparentKey<Curve>& key, std::size_t rows,
                                  VectorForm form, const std::function<Fr()>& draw) {
        std::vector<Fr> witness(key.key().wires);
        std::generate(witness.begin(), witness.end(), draw);
        std::array<std::vector<Fr>, 3> abc;
        for (std::size_t i = 0; i < rows; ++i) {
            abc[0].push_back(draw());
            abc[1].push_back(draw());
            abc[2].push_back(form == VectorForm::plain ? draw() : abc[0][i] * abc[1][i]);
        }
        const HeapPartition partition(Fr::modulus(), plain(witness), plain(abc[0]), plain(abc[1]),
                                      form == VectorForm::plain ? plain(abc[2]) : std::vector<Scalar>{});
        const auto computation = resident.start(partition.view, B1Sum::compute);
        computation->await_input();
        const Sums<Curve> got = computation->await_sums(), known = key.sums(witness, abc);
        EXPECT_TRUE(got.a == known.a);
        EXPECT_TRUE(got.b1 == known.b1);
        EXPECT_TRUE(got.b2 == known.b2);
        EXPECT_TRUE(got.c == known.c);
    }
};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(CpuBackend, Curves);

/// With 2,000 values there are more groups than may be formed. A period of 3 gives groups whose bases double and
/// cancel.
TYPED_TEST(CpuBackend, GivesKnownSumsWhenManyWiresRepeatValues) {
    using Fr = typename TypeParam::Fr;
    Random random(5);
    for (const auto& [period, distinct] : {std::pair{3U, 400U}, {1000U, 2000U}}) {
        const bool is_params = period != 3 && TypeParam::id == CurveId::bls12_381;
        const TransparentKey<TypeParam> key(6000, 2, 4, period,
                                            is_params ? QuotientBasis::coefficients : QuotientBasis::coset_values);
        std::vector<Fr> values{Fr::one()};
        while (values.size() < distinct)
            values.push_back(random() % 8 == 0 ? -values.back() : random_element<Fr>(random));
        this->expect_known_sums(*this->backend->load(key.key()), key, 16, VectorForm::packed,
                                [&] { return values[random() % values.size()]; });
    }
}

TEST(RepeatedScalars, TakesOutOnlyEqualWideValuesAndPutsThemBack) {
    using Fr = Bls12381::Fr;
    constexpr std::size_t wires = 40'000, period = 2000;
    Random random(6);
    std::vector<SignedScalar> values(wires);
    std::vector<std::uint8_t> bit_lengths(wires);
    const ScalarTable scalars{values, bit_lengths};
    RepeatMemory memory;
    for (std::size_t wire = 0; wire < wires; ++wire)
        scalars.set(wire, random_element<Fr>(random).montgomery, Fr::modulus());
    EXPECT_FALSE(RepeatedScalars::take_from(scalars, wires, memory));

    scalars.set(0, Scalar{7}, Fr::modulus());
    for (std::size_t wire = period; wire < wires / 2; ++wire) {
        values[wire] = values[wire % period];
        bit_lengths[wire] = bit_lengths[wire % period];
    }
    const std::vector<SignedScalar> before = values;
    auto repeats = RepeatedScalars::take_from(scalars, wires, memory).value();
    EXPECT_THAT(repeats.group_count(), ::testing::AllOf(::testing::Gt(period * 99 / 100), ::testing::Lt(period)));
    for (std::size_t wire = 0; wire < wires; ++wire) {
        const std::uint32_t group = repeats.group_of(wire);
        const bool is_taken = group != RepeatedScalars::no_group;
        ASSERT_EQ(is_taken, bit_lengths[wire] == 0);
        ASSERT_TRUE(!is_taken || (wire < wires / 2 && wire % period != 0));
        ASSERT_EQ((is_taken ? repeats.table().values[group] : values[wire]).word, before[wire].word);
    }
    repeats.put_back(scalars);
    for (std::size_t wire = 0; wire < wires; ++wire) {
        ASSERT_EQ(values[wire].word, before[wire].word);
        ASSERT_EQ(bit_lengths[wire], before[wire].bit_length());
    }
}

TYPED_TEST(CpuBackend, GivesKnownSumsForEveryKindOfScalar) {
    using Fr = typename TypeParam::Fr;
    Random random(1);
    const Fr repeated = random_element<Fr>(random);
    const std::function<Fr()> kinds[] = {
        [&] { return random_element<Fr>(random); }, [&] { return repeated; }, [&] { return Fr::zero(); },
        [&] { return Fr::from_u64(random() % 3) - Fr::one(); },
        [&] { return Fr::from_int(random_element<Fr>(random).to_int() >> random() % 256); }};
    on_every_cpu_path([&] {
        for (const std::size_t period : {3, 1000}) {
            const TransparentKey<TypeParam> key(301, 2, 8, period);
            const auto resident = this->backend->load(key.key());
            for (const auto& draw : kinds) {
                this->expect_known_sums(*resident, key, 200, period == 3 ? VectorForm::plain : VectorForm::packed,
                                        draw);
            }
        }
    });
}

TYPED_TEST(CpuBackend, GivesKnownSumsAcrossBlocksWhileSmallPartitionsRun) {
    using Fr = typename TypeParam::Fr;
    const auto run = [&](std::size_t wires, unsigned log_size, std::size_t rows, int repeats) {
        Random random(wires);
        const TransparentKey<TypeParam> key(wires, 1, log_size, 5003);
        const auto resident = this->backend->load(key.key());
        for (int i = 0; i < repeats; ++i) {
            this->expect_known_sums(*resident, key, rows, VectorForm::packed,
                                    [&] { return random_element<Fr>(random); });
        }
    };
    auto small = std::async(std::launch::async, run, 2, 0, 1, 20);
    run(block_elements + 1, 14, 2 * block_elements + 5, 1);
    small.get();
}

TYPED_TEST(CpuBackend, GivesKnownSumsWhileTablesAreBeingBuiltAndDropped) {
    using Fr = typename TypeParam::Fr;
    Random random(2);
    const TransparentKey<TypeParam> key(5000, 1, 11, 5003);
    const auto resident = this->backend->load(key.key());
    for (const std::uint64_t lent_bytes : {1 << 30, 1 << 30, 0, 1 << 30}) {
        this->backend->lend_memory(lent_bytes);
        this->expect_known_sums(*resident, key, 2000, VectorForm::packed, [&] { return Fr::from_u64(random() % 2); });
    }
}

TYPED_TEST(CpuBackend, TablesGiveKnownSumsInBothGroups) {
    using Fr = typename TypeParam::Fr;
    Random random(3);
    const TransparentKey<TypeParam> key(200, 1, 0, 5003);
    std::vector<Fr> witness(200);
    std::vector<SignedScalar> values(witness.size());
    std::vector<std::uint8_t> bit_lengths(witness.size());
    const ScalarTable scalars{values, bit_lengths};
    for (std::size_t i = 0; i < witness.size(); ++i) {
        witness[i] = i % 3 == 0 ? random_element<Fr>(random) : Fr::from_u64(random() % 2);
        scalars.set(i, witness[i].to_int(), Fr::modulus());
    }
    const auto sum_with_tables = [&]<class F>(UnalignedSpan<Affine<F>> points) {
        const Bases<F> bases({{points, [](std::size_t i) { return i; }}}, [](auto) {});
        const auto tables = std::make_shared<MsmTables<F>>(plan_tables(bases.scalar_of(), bit_lengths, 1, 1 << 20, 1));
        tables->fill(bases, {});
        EXPECT_FALSE(tables->plan().wide_bases.empty() || tables->plan().bit_bases.empty());
        MsmMemory memory;
        Msm<F> msm(bases, scalars, memory, tables);
        DivisibleSum* const sums[] = {&msm};
        DivisibleSum::compute(sums, 2);
        return msm.result();
    };
    const Sums<TypeParam> known = key.sums(witness, {});
    EXPECT_TRUE(sum_with_tables(key.key().a) == known.a);
    EXPECT_TRUE(sum_with_tables(key.key().b2) == known.b2);
}

TEST(ResidentBases, GetTablesOnlyFromLentMemoryAndLoseThemWithIt) {
    const TransparentKey<Bn254> key(3000, 1, 0, 5003);
    std::vector<SignedScalar> values(3000);
    std::vector<std::uint8_t> ones(3000, 1);
    TableStore store;
    ResidentBases<Bn254::Fp> bases(store, {{{key.key().a, [](std::size_t i) { return i; }}}, [](auto) {}});
    bases.learn_from({values, ones});
    EXPECT_EQ(bases.tables(), nullptr);

    store.set_limit(1 << 20);
    bases.learn_from({values, ones});
    ASSERT_LT(store.free_bytes(), 1U << 20);
    while (!bases.tables()) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    EXPECT_EQ(*bases.tables()->subset_sum(0, 0b1011), multiply(Bn254::g1, Scalar{1 + 2 + 4}).to_affine());

    store.set_limit(1000);
    EXPECT_EQ(bases.tables(), nullptr);
    EXPECT_EQ(store.free_bytes(), 1000U);
}

TYPED_TEST(CpuBackend, PassesItsSelfTest) { EXPECT_NO_THROW(self_test(*this->backend, TypeParam::id)); }

/// The CPU back end with one H base replaced by its neighbour.
class FaultyBackend final : public Backend {
public:
    [[nodiscard]] std::string device() const override { return "faulty"; }
    [[nodiscard]] std::string description() const override { return "a faulty device"; }
    [[nodiscard]] unsigned depth() const override { return 1; }
    [[nodiscard]] unsigned self_test_log_size() const override { return 3; }
    void pin(std::span<const std::byte> /*segment*/) override {}
    void unpin(std::span<const std::byte> /*segment*/) override {}
    std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) override { return damage(key); }
    std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) override { return damage(key); }
    std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) override { return sound_->load(setup); }
    std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) override {
        return sound_->load(setup);
    }

    std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 curve) override {
        return sound_->make_butterflies(curve);
    }
    std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 curve) override {
        return sound_->make_butterflies(curve);
    }

private:
    template <class Curve>
    std::unique_ptr<ResidentKey<Curve>> damage(ProvingKey<Curve> key) {
        std::vector<G1Affine<Curve>> h(key.h.size());
        for (std::size_t i = 0; i < h.size(); ++i) h[i] = key.h[std::max<std::size_t>(i, 1)];
        key.h = UnalignedSpan<G1Affine<Curve>>(h);
        return sound_->load(key);
    }

    std::unique_ptr<Backend> sound_ = make_cpu_backend();
};

TYPED_TEST(CpuBackend, TheSelfTestNoticesOneWrongBase) {
    FaultyBackend faulty;
    EXPECT_THROW(self_test(faulty, TypeParam::id), Error);
}

TEST(Admission, RunsSmallPartitionsSideBySideAndALargeOneAfterThem) {
    Admission admission(2);
    std::atomic<bool> small_ones_ended = false;
    std::future<bool> large;
    {
        const Admission::Turn first(admission, 0), second(admission, 1);
        EXPECT_NE(&first.workspace(), &second.workspace());
        large = std::async(std::launch::async, [&] {
            const Admission::Turn turn(admission, 100);
            return small_ones_ended && turn.cores() == 2;
        });
        EXPECT_EQ(large.wait_for(std::chrono::milliseconds(20)), std::future_status::timeout);
        small_ones_ended = true;
    }
    EXPECT_TRUE(large.get());
}

}  // namespace
}  // namespace millrace::testing

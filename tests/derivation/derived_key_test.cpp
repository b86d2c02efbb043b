#include <gmock/gmock.h>

#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/groth16/repeated_multiples.hpp"
#include "tests/support/bellman_proof.hpp"
#include "tests/support/cpu_paths.hpp"
#include "tests/support/exact_proof.hpp"
#include "tests/support/known_butterflies.hpp"

namespace millrace::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

bool takes_minutes(const std::filesystem::path& key) {
    return std::filesystem::file_size(key) > 1'000'000 && std::getenv("MILLRACE_SLOW_TESTS") == nullptr;
}

template <class Curve>
class PointArithmetic : public ::testing::Test {};

using Curves = ::testing::Types<Bn254, Bls12381>;
TYPED_TEST_SUITE(PointArithmetic, Curves);

TYPED_TEST(PointArithmetic, SplitsAScalarIntoHalvesThatMakeItAgain) {
    using Fr = typename TypeParam::Fr;
    const auto in_field = [](__int128_t part) {
        const auto magnitude = static_cast<DoubleLimb>(part < 0 ? -part : part);
        const Fr value = Fr::from_int({static_cast<Limb>(magnitude), static_cast<Limb>(magnitude >> 64)});
        return part < 0 ? -value : value;
    };
    const Fr root = Endomorphism<TypeParam>::root();
    EXPECT_TRUE((root.square() + root + Fr::one()).is_zero());
    Random random(1);
    for (int i = 0; i < 20'000; ++i) {
        const Fr scalar = random_element<Fr>(random);
        const EisensteinInteger halves = Endomorphism<TypeParam>::split(scalar);
        ASSERT_TRUE(in_field(halves.first) + in_field(halves.second) * root == scalar) << i;
    }
}

TYPED_TEST(PointArithmetic, ButterfliesAgreeWithDoubleAndAdd) {
    on_every_cpu_path([] {
        for (const std::size_t count : {1, 150}) expect_known_butterflies<TypeParam>(*make_cpu_backend(), count);
    });
}

/// The size takes several batches, on several threads.
TEST(PointPasses, TransformPointsAsTheirLogarithmsTransform) {
    using Fr = Bn254::Fr;
    const Domain<Fr> domain = zkey_domain<Bn254>(12);
    std::vector<G1Affine<Bn254>> points = repeated_multiples(Bn254::g1, 251, domain.size());
    const auto backend = make_cpu_backend();
    DerivationControl control;
    control.is_urgent = true;
    PointPasses<Bn254>(*backend, control).transform(points, domain.root);
    for (const std::size_t i : {0, 1, 1023, 1024, 2049, 4095}) {
        Fr sum{}, weight = Fr::one();
        for (std::size_t k = 0; k < points.size(); ++k, weight *= power(domain.root, i))
            sum += weight * Fr::from_u64(k % 251);
        EXPECT_TRUE(points[i] == multiply(Bn254::g1, sum.to_int()).to_affine()) << i;
    }
}

TEST(PointPasses, StartNothingWhileTheDeviceIsBusyAndEndWhenStopped) {
    std::vector<G1Affine<Bn254>> points(4, Bn254::g1);
    const auto backend = make_cpu_backend();
    std::stop_source stop;
    int looks = 0;
    DerivationControl control{stop.get_token(), [&] { return ++looks < 3 || stop.request_stop(); }};
    EXPECT_THAT([&] { PointPasses<Bn254>(*backend, control).transform(points, Bn254::Fr::one()); },
                ThrowsMessage<Error>(HasSubstr("stopped")));
    EXPECT_EQ(control.butterflies_done, 0U);
}

TEST(DerivedKey, GivesTheProofOfSnarkjsOnEveryCase) {
    const auto backend = make_cpu_backend();
    int cases = 0;
    for (const std::filesystem::path& folder : proving_cases()) {
        if (takes_minutes(folder / "circuit.zkey")) continue;
        ++cases;
        expect_exact_derived_proof(*backend, folder, DerivedFrom::matrices);
        expect_exact_derived_proof(*backend, folder, DerivedFrom::key_alone, VectorForm::plain);
    }
    EXPECT_GE(cases, 10);
}

TEST(DerivedKey, GivesTheProofOfBellpersonOnEveryCase) {
    const auto backend = make_cpu_backend();
    int cases = 0;
    for (const std::filesystem::path& folder : bellman_cases()) {
        if (takes_minutes(folder / "circuit.params")) continue;
        ++cases;
        for (const DerivedFrom source : {DerivedFrom::matrices, DerivedFrom::key_alone})
            BellmanCase(*backend, folder).derive(source).expect_exact_proofs();
    }
    EXPECT_GE(cases, 1);
}

TEST(DerivedKey, IsTheSameOnEveryPath) {
    on_every_cpu_path([] {
        expect_exact_derived_proof(*make_cpu_backend(), data_path("edge/pow2_plus1_bn"), DerivedFrom::matrices);
    });
}

class DerivedKeysFile : public ::testing::Test {
protected:
    /// The file's bytes, with the ordinary proof that `checked_against` gives.
    std::string derive(const ProvingKey<Bn254>& checked_against) {
        const Descriptor file = create_memory_file("test");
        const auto ordinary = make_prover(*backend, checked_against);
        DerivationControl control;
        control.is_urgent = true;
        write_derived_key(
            file, key, &matrices, [&](auto probe) { return prove_probe(*ordinary, probe); }, *backend, control);
        return read_file(fmt::format("/proc/self/fd/{}", file.get()));
    }

    void load(const std::string& bytes, const ProvingKey<Bn254>& onto) {
        write_file(scratch / "derived", bytes);
        const DerivedFile derived(open_input(scratch / "derived"));
        derived.check(*make_prover(*backend, std::get<ProvingKey<Bn254>>(derived.applied_to(onto))));
    }

    ScratchFolder scratch;
    std::unique_ptr<Backend> backend = make_cpu_backend();
    MappedFile key_file{data_path("edge/pow2_plus1_bn/circuit.zkey")};
    ProvingKey<Bn254> key = read_proving_key<Bn254>(key_file);
    Matrices matrices{build_matrices(key_file)};
};

TEST_F(DerivedKeysFile, IsRefusedAfterAnyDamage) {
    const std::string bytes = derive(key);
    load(bytes, key);
    for (std::size_t place = 0; place < bytes.size(); place += place < 64 ? 4 : bytes.size() / 40) {
        std::string damaged = bytes;
        damaged[place] ^= 4;
        EXPECT_THAT([&] { load(damaged, key); }, ThrowsMessage<Error>(HasSubstr("the derived key's file"))) << place;
        EXPECT_THROW(load(bytes.substr(0, place + 1), key), Error) << place;
    }
}

TEST_F(DerivedKeysFile, IsRefusedForAnotherKey) {
    const std::string bytes = derive(key);
    const MappedFile smaller(data_path("edge/one_constraint_bn/circuit.zkey"));
    EXPECT_THAT([&] { load(bytes, read_proving_key<Bn254>(smaller)); },
                ThrowsMessage<Error>(HasSubstr("for another key")));
    ProvingKey<Bn254> contributed_to = key;
    contributed_to.verifying_key.delta = multiply(key.verifying_key.delta, Scalar{2}).to_affine();
    EXPECT_THAT([&] { load(bytes, contributed_to); }, ThrowsMessage<Error>(HasSubstr("ordinary key's proof")));
}

TEST_F(DerivedKeysFile, IsRefusedIfOneBaseOfTheOrdinaryKeyDiffers) {
    for (const auto member : {&ProvingKey<Bn254>::h, &ProvingKey<Bn254>::l}) {
        std::vector<G1Affine<Bn254>> points((key.*member).size());
        for (std::size_t i = 0; i < points.size(); ++i) points[i] = i == 1 ? Bn254::g1 : (key.*member)[i];
        ProvingKey<Bn254> other = key;
        other.*member = UnalignedSpan<G1Affine<Bn254>>(points);
        EXPECT_THAT([&] { load(derive(other), key); }, ThrowsMessage<Error>(HasSubstr("ordinary key's proof")));
    }
}

}  // namespace
}  // namespace millrace::testing

#include <gtest/gtest.h>

#include "gpu_worker/cpu/cpu_backend.hpp"
#include "gpu_worker/kzg/committer.hpp"
#include "tests/support/files.hpp"
#include "tests/support/known_blob.hpp"

namespace millrace::testing {
namespace {

using Fr = Bls12381::Fr;
using Point = G1Affine<Bls12381>;

/// The CPU, with faults to order. Its MSMs are numbered from 0, in the order that they are asked for.
class FaultyBackend final : public Backend {
public:
    int wrong_msm = -1, msms = 0;
    /// What that MSM's last sum is off by.
    Point error = Bls12381::g1;
    /// The next setup to be loaded gets another point in this place.
    std::optional<std::size_t> wrong_base;

    [[nodiscard]] std::string device() const override { return "cpu"; }
    [[nodiscard]] std::string description() const override { return "a faulty device"; }
    [[nodiscard]] unsigned depth() const override { return 1; }
    [[nodiscard]] unsigned self_test_log_size() const override { return 0; }
    void pin(std::span<const std::byte>) override {}
    void unpin(std::span<const std::byte>) override {}
    std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) override { return real_->load(key); }
    std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) override { return real_->load(key); }
    std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) override { return real_->load(setup); }
    std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) override {
        std::vector<Point> points(setup.points.size());
        for (std::size_t i = 0; i < points.size(); ++i) points[i] = setup.points[i];
        if (const auto place = std::exchange(wrong_base, std::nullopt)) points.at(*place) = -points[*place];
        return std::make_unique<Setup>(*this, real_->load(KzgSetup<Bls12381>{.points = UnalignedSpan<Point>(points),
                                                                             .slice_points = setup.slice_points}));
    }
    std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 curve) override {
        return real_->make_butterflies(curve);
    }
    std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 curve) override {
        return real_->make_butterflies(curve);
    }

private:
    struct Setup final : ResidentSetup<Bls12381> {
        Setup(FaultyBackend& owner, std::unique_ptr<ResidentSetup<Bls12381>> inner)
            : backend(owner), real(std::move(inner)) {}
        BatchSums<Bls12381> commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
            BatchSums<Bls12381> result = real->commit(batch, on_input_read);
            if (backend.msms++ == backend.wrong_msm) result.sums.back() += backend.error;
            return result;
        }
        FaultyBackend& backend;
        std::unique_ptr<ResidentSetup<Bls12381>> real;
    };

    std::unique_ptr<Backend> real_ = make_cpu_backend();
};

class KzgFaults : public ::testing::Test {
protected:
    KzgFaults() {
        Fr value = Fr::from_u64(3).inverse();
        for (Scalar& scalar : scalars_) scalar = (value = value.square() + Fr::one()).to_int();
    }
    void load() { committer_ = make_committer(backend_, read_trusted_setup(text_)); }
    bool passes(KzgParts parts, int wrong_msm = -1) {
        backend_.msms = 0;
        backend_.wrong_msm = wrong_msm;
        const BatchView batch{
            {blob_scalars, blob_scalars}, {std::span<const Scalar>(scalars_)}, true, parts, {Scalar{5}, Scalar{6}}};
        return committer_->commit(batch, [] {}).valid;
    }

    static constexpr KzgParts plain{}, opening{KzgParts::opening}, blob{KzgParts::cell_proofs},
        whole_blob{KzgParts::cell_proofs | KzgParts::blob_proof};
    const MappedFile text_ =
        file_with(fmt::format("{}\n", fmt::join(blob_setup_lines(Fr::from_u64(77777), true), "\n")));
    std::vector<Scalar> scalars_{2 * blob_scalars};
    FaultyBackend backend_;
    std::unique_ptr<Committer> committer_;
};

TEST_F(KzgFaults, AWrongPointInAnyMsmIsCaught) {
    load();
    // The second has order 3.
    for (const Point& error : {Bls12381::g1, Point{Bls12381::Fp::zero(), Bls12381::Fp::from_u64(2)}}) {
        backend_.error = error;
        EXPECT_FALSE(passes(plain, 0));
        for (const int msm : {0, 1, 2}) EXPECT_FALSE(passes(opening, msm)) << msm;
        EXPECT_FALSE(passes(blob, 0));
    }
    EXPECT_FALSE(passes(whole_blob, 1));
    for (const KzgParts parts : {plain, opening, whole_blob}) EXPECT_TRUE(passes(parts));
    // The check of commitments alone is one more MSM on the device.
    EXPECT_TRUE(passes(plain));
    EXPECT_EQ(backend_.msms, 2);
}

TEST_F(KzgFaults, ACorruptedResidentBaseIsCaught) {
    backend_.wrong_base = 3000;
    load();
    for (const KzgParts parts : {plain, opening, whole_blob}) EXPECT_FALSE(passes(parts));
}

TEST_F(KzgFaults, ACorruptedBaseOfTheCellProofsIsCaughtAndMadeAgain) {
    load();
    backend_.wrong_base = 8000;
    EXPECT_FALSE(passes(blob));
    EXPECT_TRUE(passes(blob));
}

}  // namespace

}  // namespace millrace::testing

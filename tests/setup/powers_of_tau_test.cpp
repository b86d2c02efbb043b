#include "cli/setup/powers_of_tau.hpp"

#include <unistd.h>

#include "common/algebra/pairing.hpp"
#include "common/formats/key_header.hpp"
#include "common/formats/kzg/kzg_setup.hpp"
#include "common/os/child_process.hpp"
#include "common/proof_files/verify_files.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

std::string make_ptau(const PtauSpec& spec) {
    const ScratchFolder folder;
    OutputFile file(folder / "ptau");
    write_insecure_ptau(spec, file);
    file.commit();
    return read_file(folder / "ptau");
}

TEST(InsecurePtau, HasTheSectionsOfSnarkjssAndRepeatsOnlyForTheSameSeed) {
    for (const auto& [curve, name] :
         {std::pair{CurveId::bn254, "ptau/bn254.ptau"}, std::pair{CurveId::bls12_381, "ptau/bls12_381.ptau"}}) {
        Sections ours(make_ptau({curve, 5, 1})), theirs(read_file(data_path(name)));
        EXPECT_TRUE(ours.start == theirs.start && ours[1] == theirs[1]);
        for (std::uint32_t id = 2; id < 7; ++id) EXPECT_EQ(ours[id].size(), theirs[id].size()) << id;
        EXPECT_TRUE(ours[2] == Sections(make_ptau({curve, 5, 1, true}))[2]);
        EXPECT_TRUE(ours[2] != Sections(make_ptau({curve, 5, 2, true}))[2]);
    }
    EXPECT_TRUE(make_ptau({}) != make_ptau({}));
}

TEST(InsecurePtau, HoldsSuccessivePowersOfTheTauThatItHasInG2) {
    using Pairs = Pairing<Bn254>;
    const std::string content = make_ptau({CurveId::bn254, 3, 1});
    const MappedFile file = file_with(content);
    const auto points = read_setup<Bn254>(file, read_setup_header(file).points).points;
    G2Affine<Bn254> tau{};
    std::memcpy(&tau, &Sections(content)[3][sizeof(tau)], sizeof(tau));
    const Pairs::Lines one_lines = Pairs::prepare(Bn254::g2), tau_lines = Pairs::prepare(tau);
    ASSERT_EQ(points.size(), 15U);
    for (std::size_t i = 1; i < points.size(); ++i) {
        const Pairs::Term terms[] = {{points[i], &one_lines}, {-points[i - 1], &tau_lines}};
        EXPECT_TRUE(Pairs::final_exponentiation(Pairs::miller_loop(terms)) == Pairs::Target::one()) << i;
    }
}

TEST(InsecurePtau, LetsSnarkjsMakeAKeyWhoseProofsVerify) {
    if (access(MILLRACE_SNARKJS, X_OK) != 0) GTEST_SKIP() << "snarkjs is not installed; `make test` installs it";
    const ScratchFolder folder;
    const auto circuit = data_path("edge/one_constraint_bn");
    write_file(folder / "ptau", make_ptau({CurveId::bn254, 3}));
    for (const std::vector<std::string>& arguments : std::vector<std::vector<std::string>>{
             {"powersoftau", "prepare", "phase2", folder / "ptau", folder / "prepared"},
             {"groth16", "setup", circuit / "circuit.r1cs", folder / "prepared", folder / "key"},
             {"groth16", "prove", folder / "key", circuit / "witness.wtns", folder / "proof", folder / "public"}}) {
        ASSERT_EQ(ChildProcess({MILLRACE_SNARKJS, arguments, {-1, -1, STDERR_FILENO}}).wait().code, 0) << arguments[1];
    }
    EXPECT_EQ(
        verify_files(MappedFile(folder / "key"), MappedFile(folder / "public"), MappedFile(folder / "proof")).fault,
        std::nullopt);
}

}  // namespace
}  // namespace millrace::testing

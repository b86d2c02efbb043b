#include "common/proof_files/verify_files.hpp"

#include <unistd.h>

#include "common/os/child_process.hpp"
#include "common/proof_files/exports.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {
using ::testing::HasSubstr;

std::string sample(const std::string& name) { return read_file(data_path("edge/one_constraint_bn") / name); }

std::string fault_of(const std::string& publics, const std::string& proofs = sample("proof_r0_s0.json"),
                     const std::string& key = sample("vkey.json")) {
    return verify_files(file_with(key), file_with(publics), file_with(proofs)).fault.value_or("valid");
}

/// Changes the last digit of the first coordinate after `label`.
std::string nudged(std::string json, const std::string& label) {
    json[json.find("\",", json.find(label)) - 1] ^= 1;
    return json;
}

TEST(VerifyFiles, AcceptsEveryCaseWithEitherKindOfKey) {
    for (const auto& folder : proving_cases()) {
        const MappedFile publics(folder / "public.json"), proof(folder / "proof_r0_s0.json");
        for (const char* key : {"vkey.json", "circuit.zkey"}) {
            EXPECT_EQ(verify_files(MappedFile(folder / key), publics, proof).fault, std::nullopt) << folder;
        }
    }
}

TEST(VerifyFiles, SaysWhyAProofIsInvalid) {
    const std::string modulus_plus_33 = "0x30644e72e131a029b85045b68181585d2833e84879b9709143e1f593f0000022";
    EXPECT_EQ(fault_of("[33]"), "valid");
    EXPECT_THAT(fault_of("[34]"), HasSubstr("does not hold"));
    EXPECT_THAT(fault_of("[\"" + modulus_plus_33 + "\"]"), HasSubstr("signal 0 is negative or not below the modulus"));
    EXPECT_THAT(fault_of("[33]", nudged(sample("proof_r0_s0.json"), "pi_b")), HasSubstr("pi_b is off the curve"));
}

TEST(VerifyFiles, ChecksEveryPartition) {
    const std::string two = fmt::format("[{0}, {0}]", sample("proof_r0_s0.json"));
    EXPECT_EQ(fault_of("[[33], [33]]", two), "valid");
    EXPECT_THAT(fault_of("[[33], [34]]", two), HasSubstr("partition 1: "));
    EXPECT_TRUE(fails_with(Fault::input, "partitions: 1 and 2", [&] { fault_of("[33]", two); }));
    EXPECT_TRUE(fails_with(Fault::input, "not a proof", [&] { fault_of("[]", "[]"); }));
}

TEST(VerifyFiles, RefusesADamagedKeyAndAWrongCountOfSignals) {
    EXPECT_TRUE(fails_with(Fault::input, "2 public signals", [] { fault_of("[33, 1]"); }));
    EXPECT_TRUE(fails_with(Fault::input, "vk_delta_2 is off the curve", [] {
        fault_of("[33]", sample("proof_r0_s0.json"), nudged(sample("vkey.json"), "vk_delta_2"));
    }));
}

std::string bellman(const std::string& name) { return read_file(data_path("bellman/cubic") / name); }

TEST(VerifyFiles, AcceptsBellpersonsProofsWithEveryKindOfKey) {
    for (const auto& folder : bellman_cases()) {
        const std::string suffix = partition_suffixes(folder).back();
        const std::string publics = read_file(folder / ("public" + suffix + ".json")),
                          proof = read_file(folder / ("proof" + suffix + ".bin"));
        const MappedFile vk(folder / "circuit.vk"), params(folder / "circuit.params");
        for (const std::string& key : {content_of(vk), content_of(params), export_verifying_key(params)}) {
            EXPECT_EQ(fault_of(publics, proof, key), "valid") << folder;
        }
    }
}

TEST(VerifyFiles, AcceptsAProofOfFilecoinsWindowPost) {
    const std::filesystem::path folder = outside_case_path("filecoin-post-2k");
    if (!std::filesystem::exists(folder)) GTEST_SKIP() << folder << " is absent";
    EXPECT_EQ(
        fault_of(read_file(folder / "public.json"), read_file(folder / "proof.bin"), read_file(folder / "circuit.vk")),
        "valid");
}

TEST(VerifyFiles, ChecksEveryJoinedProof) {
    const std::string key = bellman("circuit.vk"), two = bellman("proof.bin") + bellman("extra/proof-r0-s0.bin");
    EXPECT_EQ(fault_of("[[35], [35]]", two, key), "valid");
    EXPECT_THAT(fault_of("[[35], [36]]", two, key), HasSubstr("partition 1: the proof does not hold"));
    EXPECT_TRUE(fails_with(Fault::input, "partitions: 1 and 2", [&] { fault_of("[35]", two, key); }));
    EXPECT_TRUE(fails_with(Fault::input, "has 383 bytes", [&] { fault_of("[35]", two.substr(0, 383), key); }));
    EXPECT_TRUE(fails_with(Fault::input, "is for BN254", [&] { fault_of("[35]", two); }));
}

TEST(VerifyFiles, RefusesACompressedProofWithAnyFlagChangedOrOutsideItsSubgroup) {
    const std::string key = bellman("circuit.vk"), proof = bellman("proof.bin");
    for (const std::size_t offset : {0, 48, 96, 144}) {
        for (const int flag : {0x80, 0x40, 0x20}) {
            EXPECT_NE(fault_of("[35]", patched(proof, offset, static_cast<char>(proof[offset] ^ flag)), key), "valid");
        }
    }
    // (0, 2) is on the curve, and has order 3.
    EXPECT_THAT(fault_of("[35]", '\x80' + std::string(47, '\0') + proof.substr(48), key),
                HasSubstr("pi_a is off the curve or outside its subgroup"));
}

TEST(Export, GivesTheVerificationKeyOfSnarkjs) {
    for (const auto& folder : proving_cases()) {
        if (folder.parent_path().filename() != "edge") continue;
        EXPECT_EQ(export_verifying_key(MappedFile(folder / "circuit.zkey")), read_file(folder / "vkey.json")) << folder;
    }
}

TEST(Export, GivesTheCalldataOfSnarkjs) {
    if (!std::filesystem::exists(MILLRACE_SNARKJS)) GTEST_SKIP() << "snarkjs is not installed: run `make test`";

    for (const char* name : {"edge/one_constraint_bn", "edge/unused_signals_bls"}) {
        const std::string publics = data_path(name) / "public.json", proof = data_path(name) / "proof_r0_s0.json";
        Descriptor known = create_memory_file("test");
        ChildProcess snarkjs({MILLRACE_SNARKJS,
                              {"zkey", "export", "soliditycalldata", publics, proof},
                              {-1, known.get(), STDERR_FILENO}});
        ASSERT_EQ(snarkjs.wait().code, 0);
        EXPECT_EQ(export_calldata(MappedFile(publics), MappedFile(proof)),
                  content_of(MappedFile(std::move(known), "its output")));
    }
}

TEST(Export, GivesALineOfCalldataForEachPartitionAndAltersNoSignal) {
    const auto calldata = [](const std::string& publics, const std::string& proofs) {
        return export_calldata(file_with(publics), file_with(proofs));
    };
    const std::string proof = sample("proof_r0_s0.json");
    EXPECT_EQ(calldata("[[1, 2], []]", fmt::format("[{0}, {0}]", proof)),
              calldata("[1, 2]", proof) + calldata("[]", proof));
    EXPECT_THAT(calldata("[255]", proof), ::testing::EndsWith(",[\"0x" + std::string(62, '0') + "ff\"]\n"));
    EXPECT_TRUE(fails_with(Fault::input, "signal 1 is negative", [&] { calldata("[1, -1]", proof); }));
    EXPECT_TRUE(fails_with(Fault::input, "right order", [&] { calldata(proof, "[1]"); }));
}

}  // namespace
}  // namespace millrace::testing

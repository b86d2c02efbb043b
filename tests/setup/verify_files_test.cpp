#include "cli/verify/verify_files.hpp"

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

}  // namespace
}  // namespace millrace::testing

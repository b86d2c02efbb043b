#include <gmock/gmock.h>

#include "tests/integration/harness.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {
namespace {

class GnarkKeys : public Programs {
protected:
    static std::string file(const std::string& name) { return data_path("gnark/" + name); }
    std::string saved(const std::string& content, const std::string& name = "changed") const {
        write_file(scratch_ / name, content);
        return scratch_ / name;
    }
    [[nodiscard]] Outcome prove_case(const std::string& name, const std::string& key, const std::string& vkey) const {
        return run({"prove", key, file(name + "/wires.wtns"), proof_, publics_, "--r1cs", file(name + "/circuit.r1cs"),
                    "--vkey", vkey});
    }
    [[nodiscard]] Outcome add_key(const std::string& content, const std::string& name = "cubic_bn") const {
        return run({"circuit", "add", "g", saved(content), "--vkey", file(name + "/vk.raw")});
    }
};

TEST_F(GnarkKeys, ProveWritesARawProofOfTheKeysOwnVersion) {
    for (const std::string key :
         {"cubic_bn/pk.compressed", "cubic_bn/pk.raw", "cubic_bn/pk.dump", "v08_bn/pk.compressed", "v08_bn/pk.raw"}) {
        const std::string name = fs::path(key).parent_path(), vkey = file(name + "/vk.compressed");
        for (const char* old : {"cubic_bn/proof.raw", "solidity_bls/proof.raw"}) {
            write_file(proof_, read_file(file(old)));
            ASSERT_TRUE(succeeded(prove_case(name, file(key), vkey))) << key;
        }
        EXPECT_EQ(fs::file_size(proof_), fs::file_size(file(name + "/proof.raw")));
        EXPECT_EQ(run({"verify", vkey, file(name + "/public.bin"), proof_}).out, "valid\n");
        EXPECT_TRUE(outputs_verify({.vkey = vkey}));
    }
}

TEST_F(GnarkKeys, VerifyTakesGnarksProofsInEveryFormAndNoneWithABitChanged) {
    for (const std::string name : {"cubic_bn/", "commit2_bn/", "v08_bn/", "solidity_bls/"}) {
        for (const char* form : {"raw", "compressed"}) {
            const std::string vkey = file(name + "vk." + form), publics = file(name + "public.bin");
            for (const char* proof : {"proof.raw", "proof.bin"}) {
                EXPECT_EQ(run({"verify", vkey, publics, file(name + proof)}).out,
                          name == "solidity_bls/" ? "valid (with Solidity's hash of the commitments)\n" : "valid\n")
                    << vkey << proof;
            }
        }
    }
    for (const std::string name : {"commit2_bn/", "solidity_bls/"}) {
        const std::string proof = read_file(file(name + "proof.bin"));
        const std::size_t point_bytes = name == "commit2_bn/" ? 32 : 48;
        // The other y keeps each point in its group.
        for (const std::size_t at :
             {std::size_t{0}, 3 * point_bytes, 4 * point_bytes + 4, proof.size() - point_bytes}) {
            const auto negated = static_cast<char>(proof[at] ^ (point_bytes == 32 ? 0x40 : 0x20));
            EXPECT_THAT(
                run({"verify", file(name + "vk.raw"), file(name + "public.bin"), saved(patched(proof, at, negated))})
                    .out,
                ::testing::HasSubstr("does not hold"))
                << at;
        }
        EXPECT_TRUE(
            failed(run({"verify", file(name + "vk.raw"), file(name + "public.bin"), saved(proof + "x")}), 2, "bytes"));
    }
}

TEST_F(GnarkKeys, AClusterKeepsTheKeyWithItsVerifyingKeyAcrossARestart) {
    const std::string vkey = file("cubic_bn/vk.raw");
    configure(fmt::format("circuits:\n  declared: {{key: {}, vkey: {}, r1cs: {}}}\n", file("cubic_bn/pk.dump"), vkey,
                          file("cubic_bn/circuit.r1cs")));
    up();
    // Its last point of IC is the first again, which only a proof can show.
    std::string wrong = read_file(vkey);
    wrong.replace(wrong.size() - 72, 64, wrong.substr(wrong.size() - 136, 64));
    const auto add_with = [&](const std::string& text) {
        return run({"circuit", "add", "g", file("cubic_bn/pk.raw"), "--vkey", saved(text), "--r1cs",
                    file("cubic_bn/circuit.r1cs")});
    };
    ASSERT_TRUE(succeeded(add_with(wrong)));
    EXPECT_TRUE(failed(result(submit({"g", file("cubic_bn/wires.wtns")})), 1, ""));
    ASSERT_TRUE(succeeded(add_with(read_file(vkey))));
    fs::remove(scratch_ / "changed");
    kill_cluster();
    up();
    ASSERT_TRUE(eventually([&] { return status().health.is_ready(); }));
    for (const char* name : {"g", "declared"}) {
        ASSERT_TRUE(succeeded(result(submit({name, file("cubic_bn/wires.wtns"), file("cubic_bn/wires.wtns")}))));
        EXPECT_TRUE(outputs_verify({.vkey = vkey}));
    }
}

TEST_F(GnarkKeys, MistakesAreNamed) {
    const std::string key = file("cubic_bn/pk.raw"), vkey = file("cubic_bn/vk.raw");
    EXPECT_TRUE(failed(prove_case("cubic_bn", key, file("v08_bn/vk.raw")), 2, "is not the verifying key of"));
    EXPECT_TRUE(failed(prove_case("cubic_bn", key, file("solidity_bls/vk.compressed")), 2, "is for BLS12-381"));
    EXPECT_TRUE(failed(prove_case("cubic_bn", vkey, key), 2, "is a verifying key of gnark's"));
    EXPECT_TRUE(failed(prove_case("v08_bn", key, vkey), 2, "does not match"));
    EXPECT_TRUE(
        failed(prove_case("commit2_bn", file("commit2_bn/pk.raw"), file("commit2_bn/vk.raw")), 2, "Prove from Go"));
    EXPECT_TRUE(failed(
        run({"prove", key, file("cubic_bn/wires.wtns"), proof_, publics_, "--r1cs", file("cubic_bn/circuit.r1cs")}), 2,
        "--vkey"));
    EXPECT_TRUE(failed(run(prove(tiny_, {"--vkey", vkey})), 2, "Leave out --vkey"));
    EXPECT_TRUE(
        failed(run({"prove", tiny_.key, tiny_.witness, saved(read_file(key)), publics_}), 2, "overwrite a key"));
    EXPECT_TRUE(failed(run({"export", "vkey", file("commit2_bn/vk.raw")}), 2, "has commitments"));
    EXPECT_TRUE(
        failed(prove_case("cubic_bn", key, saved(read_file(vkey).replace(256, 128, 128, '\0'))), 2, "at infinity"));
    EXPECT_TRUE(no_outputs());
}

TEST_F(GnarkKeys, TruncatedDamagedAndUnknownKeysAreRefusedWithTheCause) {
    up();
    for (const char* form : {"compressed", "raw", "dump"}) {
        const std::string key = read_file(file("cubic_bn/pk.") + form);
        for (std::size_t size = 40; size < key.size(); size += 131)
            EXPECT_TRUE(failed(add_key(key.substr(0, size)), 2, "truncated")) << form << size;
        EXPECT_TRUE(failed(add_key(key.substr(0, key.size() - 4)), 2, "truncated"));
        EXPECT_TRUE(failed(add_key(key + "x"), 2, "more bytes follow"));
        EXPECT_TRUE(failed(add_key(patched(key, 60, 0)), 2, "neither BN254 nor BLS12-381"));
    }
    const std::string raw = read_file(file("cubic_bn/pk.raw"));
    constexpr std::size_t flag = 168, first_of_a = flag + 1 + 3 * 64 + 4;
    EXPECT_TRUE(failed(add_key(patched(raw, first_of_a + 8, 0)), 2, "point 0 of its array A is off the curve"));
    EXPECT_TRUE(
        failed(add_key(patched(raw, raw.size() - 5, static_cast<char>(raw[raw.size() - 5] ^ 1))), 2, "wires for the"));
    EXPECT_TRUE(failed(add_key(std::string(raw).erase(flag, 1)), 2, "gnark 0.9 or 0.10"));
    EXPECT_TRUE(status().circuits.empty());
}

TEST_F(GnarkKeys, AJsonProofIsStillJsonForBellpersonsKeyWhichLooksLikeGnarks) {
    const Case circuit = Case::edge("one_constraint_bls");
    const std::string key = scratch_ / "key.params", vkey = scratch_ / "key.vk";
    ASSERT_TRUE(succeeded(run({"setup", "--insecure", circuit.r1cs, key, "--vkey", vkey})));
    const std::string proof =
        read_file(circuit.key.parent_path() / "proof_r0_s0.json") + "// g\xc3\xa9n\xc3\xa9r\xc3\xa9";
    for (std::size_t padding = 0; padding < 48; ++padding)
        EXPECT_THAT(
            run({"verify", vkey, circuit.key.parent_path() / "public.json", saved(proof + std::string(padding, ' '))})
                .out,
            ::testing::HasSubstr("does not hold"));
}

}  // namespace

}  // namespace millrace::testing

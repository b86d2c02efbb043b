#include "common/formats/json.hpp"

#include <cmath>

#include "common/formats/integer_text.hpp"
#include "common/formats/json_output.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/formats/text_encoding.hpp"
#include "tests/formats/wide_text.hpp"
#include "tests/support/cases.hpp"
#include "tests/support/files.hpp"
#include "tests/support/sample.hpp"

namespace millrace::testing {
namespace {

using Publics = std::vector<std::vector<Scalar>>;

std::string replaced(std::string text, const std::string& old_part, const std::string& new_part) {
    EXPECT_NE(text.find(old_part), std::string::npos) << old_part;
    for (std::size_t at = 0; (at = text.find(old_part, at)) != std::string::npos; at += new_part.size()) {
        text.replace(at, old_part.size(), new_part);
    }
    return text;
}

Publics publics_of(const std::string& text) { return read_publics_json(file_with(text)); }
std::vector<Proof<Bn254>> proofs_of(const std::string& text) { return read_proofs_json<Bn254>(file_with(text)); }

TEST(SnarkjsJson, IsWrittenByteForByteAsSnarkjsWroteIt) {
    for (const auto& entry : std::filesystem::directory_iterator(data_path("edge"))) {
        SCOPED_TRACE(entry.path());
        const MappedFile zkey(entry.path() / "circuit.zkey"), vkey(entry.path() / "vkey.json"),
            proof(entry.path() / "proof_r0_s0.json"), publics(entry.path() / "public.json");
        with_curve(read_verifying_key_curve(vkey), [&]<class Curve>(Curve) {
            EXPECT_EQ(verifying_key_to_json(read_proving_key<Curve>(zkey).verifying_key), content_of(vkey) + '\n');
            EXPECT_EQ(verifying_key_to_json(read_verifying_key_json<Curve>(vkey)), content_of(vkey) + '\n');
            const ProofBytes bytes = ProofBytes::of(read_proofs_json<Curve>(proof).at(0));
            EXPECT_EQ(proofs_to_json({&bytes, 1}), content_of(proof) + '\n');
        });
        EXPECT_EQ(publics_to_json(read_publics_json(publics)), content_of(publics) + '\n');
    }
}

TEST(SnarkjsJson, HoldsSeveralPartitionsInAnArray) {
    const std::vector proofs{proofs_of(sample("proof_r0_s0.json")).at(0),
                             proofs_of(sample("proof_r0_s0.json", "edge/zero_witness_bn")).at(0)};
    EXPECT_TRUE(proofs[1].c.is_infinity());
    EXPECT_EQ(proofs_of(proofs_to_json(std::vector{ProofBytes::of(proofs[0]), ProofBytes::of(proofs[1])})), proofs);
    for (const Publics& publics : {Publics{{Scalar{1}}, {Scalar{2}}}, Publics(2), Publics(1)}) {
        EXPECT_EQ(publics_of(publics_to_json(publics)), publics);
    }
}

TEST(SnarkjsJson, ReadsAProofAsPeopleAndOtherProversSaveIt) {
    const std::string clean = sample("proof_r0_s0.json");
    const std::string x = read_json(file_with(clean)).find("pi_a")->items[0].text;
    const std::string variants[] = {
        "\xef\xbb\xbf" + clean,
        replaced(clean, "\n", "\r\n") + "\r\n\r\n",
        "\xff\xfe" + widened(clean, 2, false),
        "\xfe\xff" + widened(clean, 2, true),
        widened(clean, 2, false),
        widened(clean, 4, false),
        "// saved by hand\n" + replaced(clean, "\"bn128\"", "\"bn128\","),
        replaced(clean, '"' + x + '"', x),
        replaced(clean, "\"1\"", "\"0x01\""),
        replaced(clean, ",\n \"curve\": \"bn128\"", ""),
        replaced(clean, "\"1\"", "1.0"),
        replaced(clean, "bn128", "BN254"),
        replaced(clean, "bn128", "alt_bn128"),
        replaced(clean, ",\n  \"1\"\n ]", "]"),
    };
    for (const std::string& variant : variants) EXPECT_EQ(proofs_of(variant), proofs_of(clean)) << variant;
}

TEST(SnarkjsJson, ReadsIntegersExactlyAndNeverReducesThem) {
    const Scalar past = Bn254::Fr::modulus() + Scalar{33};
    const std::string two_to_256_plus_33 = "0x1" + std::string(62, '0') + "21";
    EXPECT_EQ(publics_of(fmt::format(R"([9007199254740993, "0XfF", " 007 ", {}, "{}", -1, {}])", to_decimal(past),
                                     two_to_256_plus_33, std::string(500, '9'))),
              (Publics{{Scalar{9007199254740993}, Scalar{255}, Scalar{7}, past, out_of_range<4>, out_of_range<4>,
                        out_of_range<4>}}));

    const Proof<Bn254> proof = proofs_of(sample("proof_r0_s0.json")).at(0);
    const Scalar x = proof.a.x.to_int();
    const std::string shifted =
        replaced(sample("proof_r0_s0.json"), to_decimal(x), to_decimal(x + Bn254::Fp::modulus()));
    EXPECT_FALSE(proofs_of(shifted).at(0).a.is_on_curve(Bn254::b1));
}

TEST(SnarkjsJson, TakesAThirdCoordinateAsJacobian) {
    const std::string proof = R"({"pi_a": [4, 16, 2], "pi_b": [[0, 0], [1, 0], [0, 0]], "pi_c": [1, 2, 1]})";
    EXPECT_EQ(proofs_of(proof).at(0), (Proof<Bn254>{Bn254::g1, {}, Bn254::g1}));
}

TEST(SnarkjsJson, FindsTheCurveOfAKeyThatNamesNone) {
    EXPECT_EQ(read_verifying_key_curve(file_with(replaced(sample("vkey.json"), "\"curve\"", "\"c\""))), CurveId::bn254);
    const std::string key = sample("vkey.json", "edge/one_constraint_bls");
    EXPECT_EQ(read_verifying_key_curve(file_with(replaced(key, "\"curve\"", "\"c\""))), CurveId::bls12_381);
    EXPECT_EQ(read_verifying_key_curve(file_with(replaced(key, "bls12381", "BLS12-381"))), CurveId::bls12_381);
}

TEST(SnarkjsJson, NamesWhatIsWrongWithAFile) {
    const std::string proof = sample("proof_r0_s0.json");
    const std::pair<std::string, const char*> bad_proofs[] = {
        {sample("public.json"), "is a list of public signals, not a proof. Are the arguments"},
        {sample("vkey.json"), "is a verification key, not a proof"},
        {sample("witness.wtns"), "is a witness (.wtns), not JSON"},
        {sample("proof_r0_s0.json", "edge/one_constraint_bls"), "curve BLS12-381, but the key is for BN254"},
        {replaced(proof, "groth16", "plonk"), "protocol \"plonk\""},
        {replaced(proof, "bn128", "pallas"), "curve \"pallas\""},
        {replaced(proof, "pi_c", "pi_d"), "pi_c is missing"},
        {replaced(proof, "pi_c", "pi_a"), "key \"pi_a\" twice"},
        {replaced(proof, "\"pi_b\":", "\"pi_b\""), "on line 7"},
        {"```json\n" + proof + "\n```", "Markdown fence"},
        {proof + proof, "not valid JSON"},
        {std::string(100'000, '['), "too deep"},
    };
    for (const auto& bad : bad_proofs) EXPECT_TRUE(fails_with(Fault::input, bad.second, [&] { proofs_of(bad.first); }));
    for (const char* signal :
         {"1.5", "1e30", "9007199254740992.0", "\"\"", "\"12a\"", "\"0x\"", "null", "true", "[2]"}) {
        EXPECT_TRUE(fails_with(Fault::input, "signal 1 must be an integer",
                               [&] { publics_of(fmt::format("[1, {}]", signal)); }));
    }
    EXPECT_TRUE(fails_with(Fault::input, "one point more than nPublic", [] {
        read_verifying_key_json<Bn254>(file_with(replaced(sample("vkey.json"), "\"nPublic\": 1", "\"nPublic\": 2")));
    }));
}

TEST(SnarkjsJson, RefusesATruncatedFileAndSurvivesChangedBytes) {
    const std::string proof = sample("proof_r0_s0.json");
    for (std::size_t size = 1; size < proof.size(); ++size) {
        ASSERT_TRUE(fails_with(Fault::input, "truncated", [&] { proofs_of(proof.substr(0, size)); })) << size;
    }
    const auto read_key = [](const std::string& text) { read_verifying_key_json<Bn254>(file_with(text)); };
    EXPECT_GT(count_refused_mutations(proof, 1000, proofs_of), 500U);
    EXPECT_GT(count_refused_mutations(sample("vkey.json"), 1000, read_key), 500U);
    EXPECT_GT(count_refused_mutations(sample("public.json"), 1000, publics_of), 500U);
}

TEST(TextEncoding, GivesTheSameTextFromEveryEncodingWithOrWithoutAMark) {
    using namespace std::string_literals;
    const auto decoded = [](const auto& units) { return to_utf8(std::as_bytes(std::span(units))); };
    const auto expect_in_both_orders = [&](auto units, const std::string& wanted) {
        EXPECT_EQ(decoded(units), wanted);
        for (auto& unit : units) std::ranges::reverse(std::as_writable_bytes(std::span(&unit, 1)));
        EXPECT_EQ(decoded(units), wanted);
    };
    const std::string text = "[]\0caf\u00e9 \U0001f30a"s;
    for (const std::size_t skipped : {0, 1}) {
        expect_in_both_orders(u"\ufeff[]\0caf\u00e9 \U0001f30a"s.substr(skipped), text);
        expect_in_both_orders(U"\ufeff[]\0caf\u00e9 \U0001f30a"s.substr(skipped), text);
    }
    expect_in_both_orders(u"\ufeff"s, "");
    for (const std::string& kept : {text, ""s, "7"s, "\"caf\xe9\""s}) {
        EXPECT_EQ(decoded(kept), kept);
        EXPECT_EQ(decoded("\ufeff" + kept), kept);
    }
}

TEST(Json, WritesPlainDecimalsExactIntegersAndUtf8) {
    const Json read = parse_json(json_line({{"caf\xe9", "\"\xff\n"},
                                            {"numbers", {1.5, 100.0, 1e-9, 2.0 / 3, 1e15, UINT64_MAX, -7}},
                                            {"rate", HUGE_VAL}}),
                                 "the line");
    EXPECT_EQ(read.find("caf\\xe9")->text, "\"\\xff\n");
    EXPECT_EQ(read.find("rate")->kind, Json::Kind::null);
    std::vector<std::string> numbers;
    for (const Json& number : read.find("numbers")->items) numbers.push_back(number.text);
    EXPECT_THAT(numbers, ::testing::ElementsAre("1.5", "100.0", "0.0", "0.6667", "1000000000000000.0",
                                                "18446744073709551615", "-7"));
}

TEST(Json, SpellsOutTheBytesOfATextThatAreNotUtf8) {
    EXPECT_EQ(json_quoted("caf\xe9.wtns"), R"("caf\\xe9.wtns")");
    EXPECT_EQ(json_quoted("caf\xc3\xa9 \xf0\x9f\x8c\x8a"), "\"caf\xc3\xa9 \xf0\x9f\x8c\x8a\"");
    // Cut short, overlong, and a surrogate.
    EXPECT_EQ(json_quoted("\xe2\x82 \xc0\x80 \xed\xa0\x80\xc3"), R"("\\xe2\\x82 \\xc0\\x80 \\xed\\xa0\\x80\\xc3")");
}

}  // namespace
}  // namespace millrace::testing

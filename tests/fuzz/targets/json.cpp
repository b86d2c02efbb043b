// JSON in every encoding, and the files that are written in it.
#include <algorithm>

#include "common/formats/integer_text.hpp"
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "synth_worker/witness/input_json.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

Seeds encoded_seeds() {
    const std::string text = R"({"a": [1, -2.5e3, "\u00e9\n", true, null], /* remark */ "b": {},})";
    Seeds seeds{text, "\xef\xbb\xbf" + text};
    for (const std::size_t unit_bytes : {2, 4}) {
        for (const std::size_t place : {std::size_t{0}, unit_bytes - 1}) {
            std::string& wide = seeds.emplace_back(text.size() * unit_bytes, '\0');
            for (std::size_t i = 0; i < text.size(); ++i) wide[i * unit_bytes + place] = text[i];
        }
    }
    return seeds;
}

void check_tree(const Json& value) {
    expect(value.keys.size() == (value.kind == Json::Kind::object ? value.items.size() : 0), "keys match values");
    for (std::size_t i = 0; i < value.keys.size(); ++i) {
        expect(value.find(value.keys[i]) == &value.items[i], "no key repeats");
    }
    for (const Json& item : value.items) check_tree(item);
}

void read_integer_input(std::string_view input) {
    const auto value = parse_integer<4>(input);
    refuse_unless(value.has_value());
    expect(parse_integer<4>(to_decimal(*value)) == value, "an integer survives a round trip");
}

void read_vkey_input(std::string_view input) {
    const MappedFile file = file_of(input);
    with_curve(read_verifying_key_curve(file), [&]<class Curve>(Curve) {
        expect(!read_verifying_key_json<Curve>(file).ic.empty(), "a key has a point for the constant wire");
    });
}

void read_proofs_input(std::string_view input) {
    const MappedFile file = file_of(input);
    with_curve(read_proofs_curve(file), [&]<class Curve>(Curve) {
        for (const Proof<Curve>& proof : read_proofs_json<Curve>(file)) {
            // Only reduced coordinates can be written.
            refuse_unless(proof.a.is_on_curve(Curve::b1) && proof.b.is_on_curve(Curve::b2) &&
                          proof.c.is_on_curve(Curve::b1));
            const ProofBytes bytes = ProofBytes::of(proof);
            const MappedFile copy = file_of(proofs_to_json({&bytes, 1}));
            expect_of_copy([&] { return ProofBytes::of(read_proofs_json<Curve>(copy).at(0)) == bytes; },
                           "a proof survives a round trip");
        }
    });
}

void read_publics_input(std::string_view input) {
    const auto publics = read_publics_json(file_of(input));
    expect_of_copy([&] { return read_publics_json(file_of(publics_to_json(publics))) == publics; },
                   "public signals survive a round trip");
}

void read_signals_input(std::string_view input) {
    const Scalar prime = scalar_modulus(CurveId::bn254);
    const witness::Limits limits{64 * mebibyte, std::chrono::seconds(1)};
    witness::OwnerLog log;
    const witness::InputJson given(file_of(input), prime, limits, log);
    for (const witness::InputSignal& signal : given.signals()) {
        for (const Scalar& value : signal.values) expect(value < prime, "values are reduced");
    }
    expect_of_copy(
        [&] {
            const witness::InputJson copy(file_of(given.plain_text()), prime, limits, log);
            return std::equal(given.signals().begin(), given.signals().end(), copy.signals().begin(),
                              copy.signals().end(), [](const auto& left, const auto& right) {
                                  return left.name == right.name && left.values == right.values;
                              });
        },
        "signals survive a round trip");
}

Seeds signal_seeds() {
    Seeds seeds = files_ending("input.json", 1024);
    seeds.emplace_back(R"({"p": [{"x": "0x1f", "y": -1}, {"x": 1e3, "y": "0b1"}], "q.z": [[true], ["7n"]]})");
    return seeds;
}

std::vector<Parser> json_parsers() {
    return {{"tree", encoded_seeds, [](std::string_view input) { check_tree(read_json(file_of(input))); }},
            {"integer",
             [] {
                 return Seeds{"12", " -0", "0xfF", "7.0", std::string(78, '1')};
             },
             read_integer_input},
            {"vkey", [] { return files_ending("vkey.json", 4096); }, read_vkey_input},
            {"proofs", [] { return files_ending("proof_r0_s0.json", 4096); }, read_proofs_input},
            {"publics", [] { return files_ending("public.json", 1024); }, read_publics_input},
            {"input", signal_seeds, read_signals_input}};
}

const bool json_added = add_target("json", json_parsers);

}  // namespace
}  // namespace millrace::fuzz

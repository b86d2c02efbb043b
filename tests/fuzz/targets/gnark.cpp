// gnark's keys and proofs.
#include "common/formats/gnark/decoded_key.hpp"
#include "common/formats/gnark/proofs.hpp"
#include "common/formats/gnark/verifying_key.hpp"
#include "common/os/shared_memory.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/cases.hpp"

namespace millrace::fuzz {
namespace {

void read_decoded_gnark_input(std::string_view input) {
    const MappedFile file = file_of(input);
    refuse_unless(gnark::is_decoded_key(file));
    with_curve(gnark::inspect_key(file).key()->curve, [&]<class Curve>(Curve) {
        const auto key = gnark::read_decoded_key<Curve>(file);
        expect(key.a.size() == key.a_wires.points_before(key.wires), "A has a point for each of its wires");
        expect(key.b2.size() == key.b_wires.points_before(key.wires), "B has a point for each of its wires");
        expect(key.l.size() + key.publics < key.wires, "L has points only for private values");
        for (const auto bytes : {key.a.bytes(), key.b1.bytes(), key.b2.bytes(), key.l.bytes(), key.h.bytes()})
            touch(bytes);
        if (key.commitments) touch(key.commitments->times_sigma.bytes());
    });
}

std::string decoded_gnark_form(std::string_view key) {
    const MappedFile file = file_of(key);
    const char* const name = gnark::inspect_key(file).key()->commitments > 0 ? "commit2_bn" : "cubic_bn";
    Descriptor out = create_memory_file("decoded");
    gnark::decode_key(file, MappedFile(testing::data_path("gnark") / name / "vk.raw"), out);
    const MappedFile decoded(std::move(out), "decoded");
    return {reinterpret_cast<const char*>(decoded.bytes().data()), decoded.bytes().size()};
}

void read_gnark_key_input(std::string_view input) {
    const std::string decoded = decoded_gnark_form(input);
    expect_of_copy(
        [&] {
            read_decoded_gnark_input(decoded);
            return true;
        },
        "a key that has been decoded loads");
}

void read_gnark_vkey_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const auto curve = gnark::verifying_key_curve(file.bytes());
    refuse_unless(curve.has_value());
    with_curve(*curve, [&]<class Curve>(Curve) {
        const auto key = gnark::read_verifying_key<Curve>(file.bytes(), file.name()).key;
        for (const auto& commitment : key.commitments) {
            for (const std::uint64_t place : commitment.hashed)
                expect(place > 0 && place < key.ic.size(), "a hashed value has a point in IC");
        }
    });
}

void read_gnark_proof_input(std::string_view input) {
    const auto read = gnark::read_proofs<Bn254>(file_of(input), 2, 1).at(0);
    const auto* proof = std::get_if<ProofBytes>(&read);
    refuse_unless(proof != nullptr);
    const std::string raw = gnark::proofs_to_raw({proof, 1}, false);
    expect(raw.size() != input.size() || raw == input, "a raw proof has one encoding");
}

Seeds gnark_seeds(std::initializer_list<const char*> names) {
    Seeds seeds;
    for (const char* name : names) seeds.push_back(testing::read_file(testing::data_path("gnark") / name));
    return seeds;
}

Seeds gnark_key_seeds() {
    return gnark_seeds({"cubic_bn/pk.compressed", "cubic_bn/pk.raw", "cubic_bn/pk.dump", "commit2_bn/pk.dump"});
}

std::vector<Parser> gnark_parsers() {
    return {{"key", gnark_key_seeds, read_gnark_key_input},
            {"decoded", [] { return Seeds{decoded_gnark_form(gnark_key_seeds().front())}; }, read_decoded_gnark_input},
            {"vkey",
             [] {
                 return gnark_seeds({"v08_bn/vk.raw", "commit2_bn/vk.raw", "solidity_bls/vk.compressed"});
             },
             read_gnark_vkey_input},
            {"proof",
             [] {
                 return gnark_seeds({"commit2_bn/proof.raw", "commit2_bn/proof.bin"});
             },
             read_gnark_proof_input}};
}

const bool gnark_added = add_target("gnark", gnark_parsers);

}  // namespace
}  // namespace millrace::fuzz

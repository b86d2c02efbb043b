// Keys and proofs in binary.
#include <cstring>

#include "common/formats/bellman/compressed_proof.hpp"
#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/os/shared_memory.hpp"
#include "tests/fuzz/target.hpp"

namespace millrace::fuzz {
namespace {

template <class Curve>
void check_arrays(const ProvingKey<Curve>& key) {
    expect(key.publics < key.wires && key.verifying_key.ic.size() == key.publics + 1, "IC has a point for each input");
    expect(key.l.size() == key.wires - key.publics - 1, "L has a point for each private wire");
    expect(key.a.size() == key.a_wires.points_before(key.wires), "A has a point for each of its wires");
    expect(key.b1.size() == key.b_wires.points_before(key.wires), "B1 has a point for each of its wires");
    expect(key.b2.size() == key.b1.size(), "B2 is as long as B1");
    expect(key.h.size() == key.domain.size(), "H has a point for each element of the domain");
    for (const auto bytes : {key.a.bytes(), key.b1.bytes(), key.b2.bytes(), key.l.bytes(), key.h.bytes()}) touch(bytes);
}

void read_zkey_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const KeyHeader header = read_key_header(file);
    refuse_unless(header.format == KeyFormat::zkey);
    with_curve(header.curve, [&]<class Curve>(Curve) { check_arrays(read_proving_key<Curve>(file)); });
    touch(read_key_entries(file).bytes());
}

/// Densities with the key's counts of ones, all at the start.
Descriptor densities_for(const KeyHeader& key) {
    const std::uint64_t inputs = key.publics + 1, aux = key.wires - inputs, b_aux = std::min(aux, key.b_points);
    const auto ones = [&](std::uint64_t count) {
        std::vector<std::uint64_t> words(bitmap_words(key.wires));
        for (std::uint64_t bit = 0; bit < count; ++bit) words.at(bit / 64) |= std::uint64_t{1} << bit % 64;
        return words;
    };
    return write_densities(inputs, aux, ones(key.a_points - inputs), ones(key.b_points - b_aux), ones(b_aux));
}

Descriptor decoded_form(const MappedFile& key) {
    Descriptor decoded = create_memory_file("decoded");
    decode_params(key, decoded);
    return decoded;
}

void read_params_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const KeyHeader header = read_key_header(file);
    const MappedFile decoded(decoded_form(file), "the-decoded-key");
    expect(decoded.bytes().size() == decoded_key_bytes(header), "a decoded key has the promised size");
    expect_of_copy(
        [&] {
            const auto key = read_decoded_key(decoded, {densities_for(header), "the-densities"});
            check_arrays(key);
            return key.verifying_key.ic == read_vk(file).ic;
        },
        "a decoded key has the verifying key of its .params");
}

constexpr std::size_t max_params_bytes = 8192;

Seeds decoded_seeds() {
    Seeds seeds;
    for (const std::string& params : files_ending(".params", max_params_bytes)) {
        const MappedFile file = file_of(params);
        seeds.push_back(joined({bytes_in(densities_for(read_key_header(file))), bytes_in(decoded_form(file))}));
    }
    return seeds;
}

void read_decoded_input(std::string_view input) {
    const auto parts = split(input, 2);
    const MappedFile densities = file_of(parts[0]), decoded = file_of(parts[1]);
    check_arrays(read_decoded_key(decoded, densities));
}

void read_vk_input(std::string_view input) {
    for (const auto& point : read_vk(file_of(input)).ic)
        expect(point.is_on_curve(Bls12381::b1), "IC lies on the curve");
}

void read_proof_input(std::string_view input) {
    refuse_unless(input.size() >= compressed_proof_bytes);
    const auto bytes = std::as_bytes(std::span(input)).first<compressed_proof_bytes>();
    const auto result = decompress_proof(bytes);
    const auto* proof = std::get_if<Proof<Bls12381>>(&result);
    refuse_unless(proof != nullptr);
    expect(std::memcmp(compress_proof(ProofBytes::of(*proof)).data(), bytes.data(), bytes.size()) == 0,
           "a proof has one encoding");
}

std::vector<Parser> key_parsers() {
    return {{"zkey", [] { return files_ending(".zkey", 8192); }, read_zkey_input},
            {"params", [] { return files_ending(".params", max_params_bytes); }, read_params_input},
            {"decoded", decoded_seeds, read_decoded_input},
            {"vk", [] { return files_ending(".vk", 4096); }, read_vk_input},
            {"proof", [] { return files_ending("proof.bin", 4096); }, read_proof_input}};
}

const bool keys_added = add_target("keys", key_parsers);

}  // namespace
}  // namespace millrace::fuzz

#include "common/proof_files/verify_files.hpp"

#include "common/formats/bellman/compressed_proof.hpp"
#include "common/formats/gnark/proofs.hpp"
#include "common/formats/json.hpp"
#include "common/parallel/parallel.hpp"
#include "common/proof_files/key_files.hpp"

namespace millrace {
namespace {

template <class Curve>
std::string explain_invalid(const Proof<Curve>& proof, const std::vector<Scalar>& signals) {
    if (const std::optional<std::string> point = first_bad_point(proof)) {
        return fmt::format("{} is off the curve or outside its subgroup", *point);
    }
    for (std::size_t index = 0; index < signals.size(); ++index) {
        if (!(signals[index] < Curve::Fr::modulus())) {
            return fmt::format("public signal {} is negative or not below the modulus", index);
        }
    }
    return "the proof does not hold for this key and these public signals";
}

/// A compressed point starts with its top bit set, which in text only a byte order mark does.
bool holds_compressed_proofs(const MappedFile& proofs, const MappedFile& key) {
    const std::string_view bytes(reinterpret_cast<const char*>(proofs.bytes().data()), proofs.bytes().size());
    for (const std::string_view mark : {"\xef\xbb\xbf", "\xff\xfe", "\xfe\xff"}) {
        if (bytes.starts_with(mark)) return false;
    }
    if (kind_of(proofs) != FileKind::unknown) return false;
    const bool is_whole = bytes.size() % compressed_proof_bytes == 0;
    const bool is_flagged = (bytes.front() & 0x80) != 0;
    if (kind_of(key) != FileKind::params) return is_flagged && is_whole;
    // With bellperson's key, bytes that lack the flag are an invalid proof, unless they are UTF-16 or UTF-32.
    const bool is_wide_text = bytes.substr(0, 4).find('\0') != std::string_view::npos;
    return is_flagged || (is_whole && !is_wide_text);
}

/// Each partition's proof, or why its bytes are none.
using ReadProofs = std::vector<std::variant<ProofBytes, std::string>>;

ReadProofs read_bellperson_proofs(const MappedFile& file) {
    if (file.bytes().size() % compressed_proof_bytes != 0) {
        fail(Fault::input, "{} has {} bytes, but bellperson's proofs have {} for each partition", file.name(),
             file.bytes().size(), compressed_proof_bytes);
    }
    ReadProofs proofs(file.bytes().size() / compressed_proof_bytes);
    parallel_for(proofs.size(), [&](std::size_t index) {
        const auto read =
            decompress_proof(file.bytes().subspan(index * compressed_proof_bytes).first<compressed_proof_bytes>());
        if (const auto* proof = std::get_if<Proof<Bls12381>>(&read)) {
            proofs[index] = ProofBytes::of(*proof);
        } else {
            proofs[index] = std::get<std::string>(read);
        }
    });
    file.check_unchanged();
    return proofs;
}

bool is_json(const MappedFile& file) {
    try {
        read_json(file);
        return true;
    } catch (const Error&) {
        return kind_of(file) == FileKind::json;
    }
}

/// On BLS12-381 bellperson's key and proof are also those of gnark 0.8, so only gnark's other forms count for that key.
bool holds_gnark_proofs(const MappedFile& proofs, const MappedFile& key, std::size_t partitions) {
    if (!is_gnark_vkey(key)) return false;
    if (kind_of(proofs) == FileKind::gnark_proof) return true;
    const std::size_t each = proofs.bytes().size() / partitions;
    const bool has_count = each > compressed_proof_bytes && each % sizeof(Bls12381::Fp) == sizeof(std::uint32_t);
    return (kind_of(key) != FileKind::params || has_count) && !is_json(proofs);
}

template <class Curve>
ReadProofs read_any_proofs(const MappedFile& file, const VerifyingKey<Curve>& key, const MappedFile& key_file,
                           std::size_t partitions) {
    if (holds_gnark_proofs(file, key_file, partitions))
        return gnark::read_proofs<Curve>(file, key.commitments.size(), partitions);
    if (holds_compressed_proofs(file, key_file)) {
        if (Curve::id == CurveId::bls12_381) return read_bellperson_proofs(file);
        fail(Fault::input, "{} looks like bellperson's proof, on BLS12-381, but {} is for {}", file.name(),
             key_file.name(), curve_name(Curve::id));
    }
    ReadProofs proofs;
    for (const Proof<Curve>& proof : read_proofs_json<Curve>(file)) proofs.emplace_back(ProofBytes::of(proof));
    return proofs;
}

template <class Curve>
Verdict verify_on(const VerifyingKey<Curve>& key, const MappedFile& key_file, const MappedFile& publics_file,
                  const MappedFile& proofs_file) {
    const auto witness = gnark::read_public_witness(publics_file);
    const std::vector<std::vector<Scalar>> publics =
        witness ? std::vector<std::vector<Scalar>>{*witness} : read_publics_json(publics_file);
    const ReadProofs proofs = read_any_proofs(proofs_file, key, key_file, publics.size());
    if (publics.size() != proofs.size()) {
        fail(Fault::input, "{} and {} have different numbers of partitions: {} and {}", publics_file.name(),
             proofs_file.name(), publics.size(), proofs.size());
    }
    for (const std::vector<Scalar>& signals : publics) {
        if (signals.size() == key.publics()) continue;
        fail(Fault::input, "{} has {} public signals, but {} expects {}. Are they for the same circuit?",
             publics_file.name(), signals.size(), key_file.name(), key.publics());
    }

    const PreparedVerifyingKey<Curve> prepared(key);
    const auto holds = [&](std::size_t index, CommitmentHash hash) {
        const auto* proof = std::get_if<ProofBytes>(&proofs[index]);
        return proof != nullptr &&
               prepared.verify(proof->as<Curve>(), publics[index], proof->commitments<Curve>(), hash);
    };
    // Nothing but the proof says which hash was used, and all partitions must use the same.
    const bool is_for_solidity = !key.commitments.empty() && holds(0, CommitmentHash::solidity);
    std::vector<std::uint8_t> valid(proofs.size());
    parallel_for(proofs.size(), [&](std::size_t index) {
        valid[index] = holds(index, is_for_solidity ? CommitmentHash::solidity : CommitmentHash::by_default);
    });
    for (std::size_t index = 0; index < proofs.size(); ++index) {
        if (valid[index] != 0) continue;
        const auto* proof = std::get_if<ProofBytes>(&proofs[index]);
        const std::string reason = proof != nullptr ? explain_invalid(proof->as<Curve>(), publics[index])
                                                    : std::get<std::string>(proofs[index]);
        return {proofs.size(), proofs.size() == 1 ? reason : fmt::format("partition {}: {}", index, reason)};
    }
    return {proofs.size(), std::nullopt, is_for_solidity};
}

}  // namespace

Verdict verify_files(const MappedFile& key, const MappedFile& publics, const MappedFile& proofs) {
    return with_verifying_key(key, [&](const auto& points) { return verify_on(points, key, publics, proofs); });
}

}  // namespace millrace

#include "common/proof_files/verify_files.hpp"

#include "common/formats/bellman/compressed_proof.hpp"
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
template <class Curve>
std::vector<std::variant<Proof<Curve>, std::string>> read_either_proofs(const MappedFile& file, const MappedFile& key) {
    if (!holds_compressed_proofs(file, key)) {
        const std::vector<Proof<Curve>> proofs = read_proofs_json<Curve>(file);
        return {proofs.begin(), proofs.end()};
    }
    if constexpr (Curve::id == CurveId::bls12_381) {
        if (file.bytes().size() % compressed_proof_bytes != 0) {
            fail(Fault::input, "{} has {} bytes, but bellperson's proofs have {} for each partition", file.name(),
                 file.bytes().size(), compressed_proof_bytes);
        }
        std::vector<std::variant<Proof<Curve>, std::string>> proofs(file.bytes().size() / compressed_proof_bytes);
        parallel_for(proofs.size(), [&](std::size_t index) {
            proofs[index] =
                decompress_proof(file.bytes().subspan(index * compressed_proof_bytes).first<compressed_proof_bytes>());
        });
        file.check_unchanged();
        return proofs;
    } else {
        fail(Fault::input, "{} looks like bellperson's proof, on BLS12-381, but {} is for {}", file.name(), key.name(),
             curve_name(Curve::id));
    }
}

template <class Curve>
Verdict verify_on(const VerifyingKey<Curve>& key, const MappedFile& key_file, const MappedFile& publics_file,
                  const MappedFile& proofs_file) {
    const std::vector<std::vector<Scalar>> publics = read_publics_json(publics_file);
    const auto proofs = read_either_proofs<Curve>(proofs_file, key_file);
    if (publics.size() != proofs.size()) {
        fail(Fault::input, "{} and {} have different numbers of partitions: {} and {}", publics_file.name(),
             proofs_file.name(), publics.size(), proofs.size());
    }
    for (const std::vector<Scalar>& signals : publics) {
        if (signals.size() + 1 == key.ic.size()) continue;
        fail(Fault::input, "{} has {} public signals, but {} expects {}. Are they for the same circuit?",
             publics_file.name(), signals.size(), key_file.name(), key.ic.size() - 1);
    }

    const PreparedVerifyingKey<Curve> prepared(key);
    std::vector<std::uint8_t> valid(proofs.size());
    parallel_for(proofs.size(), [&](std::size_t index) {
        const auto* proof = std::get_if<Proof<Curve>>(&proofs[index]);
        valid[index] = proof != nullptr && prepared.verify(*proof, publics[index]);
    });
    for (std::size_t index = 0; index < proofs.size(); ++index) {
        if (valid[index] != 0) continue;
        const auto* proof = std::get_if<Proof<Curve>>(&proofs[index]);
        const std::string reason =
            proof != nullptr ? explain_invalid(*proof, publics[index]) : std::get<std::string>(proofs[index]);
        return {proofs.size(), proofs.size() == 1 ? reason : fmt::format("partition {}: {}", index, reason)};
    }
    return {proofs.size(), std::nullopt};
}

}  // namespace

Verdict verify_files(const MappedFile& key, const MappedFile& publics, const MappedFile& proofs) {
    return with_verifying_key(key, [&](const auto& points) { return verify_on(points, key, publics, proofs); });
}

}  // namespace millrace

#include "cli/verify/verify_files.hpp"

#include "common/formats/file_kind.hpp"
#include "common/formats/snarkjs_json.hpp"
#include "common/formats/zkey.hpp"
#include "common/parallel/parallel.hpp"
#include "common/verifier/verifier.hpp"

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

template <class Curve>
Verdict verify_on(const VerifyingKey<Curve>& key, const MappedFile& key_file, const MappedFile& publics_file,
                  const MappedFile& proofs_file) {
    if (const std::optional<std::string> point = first_bad_point(key)) {
        fail(Fault::input, "{} is damaged: {} is off the curve, outside its subgroup or at infinity", key_file.name(),
             *point);
    }
    const std::vector<std::vector<Scalar>> publics = read_publics_json(publics_file);
    const std::vector<Proof<Curve>> proofs = read_proofs_json<Curve>(proofs_file);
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
    parallel_for(proofs.size(),
                 [&](std::size_t index) { valid[index] = prepared.verify(proofs[index], publics[index]); });
    for (std::size_t index = 0; index < proofs.size(); ++index) {
        if (valid[index] != 0) continue;
        const std::string reason = explain_invalid(proofs[index], publics[index]);
        return {proofs.size(), proofs.size() == 1 ? reason : fmt::format("partition {}: {}", index, reason)};
    }
    return {proofs.size(), std::nullopt};
}

}  // namespace

Verdict verify_files(const MappedFile& key, const MappedFile& publics, const MappedFile& proofs) {
    const bool is_zkey = kind_of(key) == FileKind::zkey;
    const CurveId curve = is_zkey ? read_key_header(key).curve : read_verifying_key_curve(key);
    return with_curve(curve, [&]<class Curve>(Curve) {
        const VerifyingKey<Curve> verifying_key =
            is_zkey ? read_proving_key<Curve>(key).verifying_key : read_verifying_key_json<Curve>(key);
        key.check_unchanged();
        return verify_on(verifying_key, key, publics, proofs);
    });
}

}  // namespace millrace

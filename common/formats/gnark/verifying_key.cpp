#include "common/formats/gnark/verifying_key.hpp"

#include "common/algebra/pairing.hpp"
#include "common/formats/gnark/cursor.hpp"

namespace millrace::gnark {
namespace {

/// Half of all x are on a curve, so only the subgroup of G2 tells a compressed key from other bytes.
template <class Curve>
bool starts_like_key_on(std::span<const std::byte> bytes) {
    using Fp = typename Curve::Fp;
    const PointForm form = form_of(bytes[0]);
    const std::size_t g1_bytes = stored_bytes<Fp>(form);
    if (bytes.size() < 4 * g1_bytes) return false;
    G1Affine<Curve> alpha;
    G2Affine<Curve> beta;
    return read_point(bytes.data(), form, alpha) == nullptr && !alpha.is_infinity() &&
           (form == PointForm::raw || (read_point(&bytes[2 * g1_bytes], form, beta) == nullptr && !beta.is_infinity() &&
                                       Pairing<Curve>::is_in_g2(beta)));
}

template <class Curve>
void read_commitment_keys(Cursor& cursor, PointForm form, VerifyingKey<Curve>& key) {
    using Fp2 = typename Curve::Fp2;
    constexpr std::string_view part = "its commitments";
    const auto count = cursor.big_endian<std::uint32_t>(part);
    if (count >= key.ic.size())
        cursor.refuse(fmt::format("it has {} commitments, and only {} points in IC", count, key.ic.size()));
    key.commitments.resize(count);
    // A commitment's hash covers public inputs and earlier commitments.
    std::uint64_t known = key.ic.size() - count;
    for (CommitmentKey<Curve>& commitment : key.commitments) {
        for (auto left = cursor.big_endian<std::uint32_t>(part); left > 0; --left) {
            const auto place = commitment.hashed.emplace_back(cursor.big_endian<std::uint64_t>(part));
            if (place == 0 || place >= known) cursor.refuse("a commitment hashes a value that is not known before it");
        }
        ++known;
    }
    // Those versions always have one pair of points here, and no count.
    if (cursor.rest().size() == 2 * stored_bytes<Fp2>(form)) cursor.refuse_version();
    if (cursor.big_endian<std::uint32_t>(part) != count) cursor.refuse("its two counts of commitments differ");
    for (CommitmentKey<Curve>& commitment : key.commitments) {
        commitment.g = cursor.point<Fp2>(form, "a commitment's key");
        commitment.minus_sigma_g = cursor.point<Fp2>(form, "a commitment's key");
        if (commitment.g != key.commitments[0].g) cursor.refuse("its commitments' keys have different generators");
    }
}

}  // namespace

std::optional<CurveId> verifying_key_curve(std::span<const std::byte> bytes) {
    if (starts_like_key_on<Bn254>(bytes)) return CurveId::bn254;
    return starts_like_key_on<Bls12381>(bytes) ? std::optional(CurveId::bls12_381) : std::nullopt;
}

template <class Curve>
StoredVerifyingKey<Curve> read_verifying_key(std::span<const std::byte> bytes, std::string_view name) {
    using Fp = typename Curve::Fp;
    using Fp2 = typename Curve::Fp2;
    Cursor cursor(bytes, name);
    const PointForm form = form_of(*Cursor(cursor).take(1, 1, "its header"));
    StoredVerifyingKey<Curve> stored{};
    VerifyingKey<Curve>& key = stored.key;
    key.alpha = cursor.point<Fp>(form, "its point alpha");
    stored.beta1 = cursor.point<Fp>(form, "its point beta");
    key.beta = cursor.point<Fp2>(form, "its point beta in G2");
    key.gamma = cursor.point<Fp2>(form, "its point gamma");
    stored.delta1 = cursor.point<Fp>(form, "its point delta");
    key.delta = cursor.point<Fp2>(form, "its point delta in G2");
    for (auto left = cursor.big_endian<std::uint32_t>("its array IC"); left > 0; --left)
        key.ic.push_back(cursor.point<Fp>(form, fmt::format("point {} of its array IC", key.ic.size())));
    if (key.ic.empty()) cursor.refuse("its array IC is empty");
    // Version 0.8 ends here.
    if (!cursor.rest().empty()) read_commitment_keys(cursor, form, key);
    cursor.expect_end();
    return stored;
}

template StoredVerifyingKey<Bn254> read_verifying_key(std::span<const std::byte>, std::string_view);
template StoredVerifyingKey<Bls12381> read_verifying_key(std::span<const std::byte>, std::string_view);

}  // namespace millrace::gnark

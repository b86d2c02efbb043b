#include "common/formats/gnark/proofs.hpp"

#include <array>

#include "common/formats/gnark/cursor.hpp"

namespace millrace::gnark {
namespace {

template <class Curve>
ProofBytes read_proof(Cursor cursor, PointForm form, std::size_t count) {
    using Fp = typename Curve::Fp;
    const Proof<Curve> proof{cursor.point<Fp>(form, "A"), cursor.point<typename Curve::Fp2>(form, "B"),
                             cursor.point<Fp>(form, "C")};
    if (cursor.rest().empty()) return ProofBytes::of(proof);
    if (cursor.big_endian<std::uint32_t>("its count") != count) cursor.refuse("its count of commitments is wrong");
    ProofCommitments<Curve> commitments;
    while (commitments.points.size() < count) commitments.points.push_back(cursor.point<Fp>(form, "a commitment"));
    commitments.knowledge = cursor.point<Fp>(form, "its proof of knowledge");
    return ProofBytes::of(proof, commitments);
}

}  // namespace

bool starts_like_raw_proof(std::span<const std::byte> bytes) {
    const auto on = [&]<class Curve>(Curve) {
        Proof<Curve> proof;
        return bytes.size() >= sizeof(proof) && read_point(bytes.data(), PointForm::raw, proof.a) == nullptr &&
               read_point(&bytes[sizeof(proof.a)], PointForm::raw, proof.b) == nullptr && !proof.b.is_infinity();
    };
    return on(Bn254{}) || on(Bls12381{});
}

std::string proofs_to_raw(std::span<const ProofBytes> proofs, bool is_version_08) {
    std::string bytes;
    for (const ProofBytes& each : proofs) {
        with_curve(each.curve, [&]<class Curve>(Curve) {
            const Proof<Curve> proof = each.as<Curve>();
            append_raw(bytes, proof.a);
            append_raw(bytes, proof.b);
            append_raw(bytes, proof.c);
            if (is_version_08) return;
            const ProofCommitments<Curve> commitments = each.commitments<Curve>();
            const std::uint32_t count = __builtin_bswap32(commitments.points.size());
            bytes.append(reinterpret_cast<const char*>(&count), sizeof(count));
            for (const auto& point : commitments.points) append_raw(bytes, point);
            append_raw(bytes, commitments.knowledge);
        });
    }
    return bytes;
}

template <class Curve>
std::vector<std::variant<ProofBytes, std::string>> read_proofs(const MappedFile& file, std::size_t commitments,
                                                               std::size_t partitions) {
    const std::size_t size = file.bytes().size(), each = size / partitions;
    const auto bytes_in = [&](PointForm form, bool is_version_08) {
        return stored_bytes<typename Curve::Fp>(form) * (is_version_08 ? 4 : 5 + commitments) +
               (is_version_08 ? 0 : sizeof(std::uint32_t));
    };
    const auto fits = [&](PointForm form) {
        return size % partitions == 0 &&
               (each == bytes_in(form, false) || (commitments == 0 && each == bytes_in(form, true)));
    };
    if (!fits(PointForm::raw) && !fits(PointForm::compressed)) {
        fail(Fault::input, "{} has {} bytes, but for this key gnark's proof has {} raw, or {} compressed{}",
             file.name(), size, bytes_in(PointForm::raw, false), bytes_in(PointForm::compressed, false),
             partitions > 1 ? fmt::format(", and there are public signals for {}", partitions) : "");
    }
    std::vector<std::variant<ProofBytes, std::string>> proofs;
    for (std::size_t offset = 0; offset < size; offset += each) {
        try {
            proofs.emplace_back(read_proof<Curve>({file.bytes().subspan(offset, each), "the proof"},
                                                  fits(PointForm::raw) ? PointForm::raw : PointForm::compressed,
                                                  commitments));
        } catch (const Error& defect) {
            proofs.emplace_back(defect.what());
        }
    }
    file.check_unchanged();
    return proofs;
}

template std::vector<std::variant<ProofBytes, std::string>> read_proofs<Bn254>(const MappedFile&, std::size_t,
                                                                               std::size_t);
template std::vector<std::variant<ProofBytes, std::string>> read_proofs<Bls12381>(const MappedFile&, std::size_t,
                                                                                  std::size_t);

std::optional<std::vector<Scalar>> read_public_witness(const MappedFile& file) {
    if (file.bytes().size() < 3 * sizeof(std::uint32_t)) return std::nullopt;
    Cursor cursor(file.bytes(), file.name());
    std::array<std::uint64_t, 3> counts;
    for (std::uint64_t& count : counts) count = cursor.big_endian<std::uint32_t>("its header");
    const auto [publics, secrets, total] = counts;
    if (publics + secrets != total || cursor.rest().size() != total * sizeof(Scalar)) return std::nullopt;
    std::vector<Scalar> values(publics);
    for (Scalar& value : values) {
        for (std::size_t limb = std::size(value.limb); limb-- > 0;)
            value.limb[limb] = cursor.big_endian<Limb>("its values");
    }
    return values;
}

}  // namespace millrace::gnark

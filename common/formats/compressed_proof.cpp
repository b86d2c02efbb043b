#include "common/formats/compressed_proof.hpp"

#include "common/formats/point_encoding.hpp"

namespace millrace {
namespace {

using encoding::Fp;
using encoding::Fp2;

constexpr std::size_t proof_b_offset = sizeof(Fp), proof_c_offset = sizeof(Fp) + sizeof(Fp2);

bool exceeds_its_negative(const Fp& y) { return (-y).to_int() < y.to_int(); }
bool exceeds_its_negative(const Fp2& y) { return exceeds_its_negative(y.c1.is_zero() ? y.c0 : y.c1); }

/// A root of the value if it has one, and otherwise of its negative, as p = 3 (mod 4).
Fp root_candidate(const Fp& value) { return power(value, (Fp::modulus() + Fp::Int{1}) >> 2); }

/// If (x + y u)^2 = a + b u, then x^2 and -y^2 are the two values of (a +- sqrt(a^2 + b^2)) / 2, and 2 x y = b.
Fp2 root_candidate(const Fp2& value) {
    const Fp half = Fp::from_u64(2).inverse();
    const Fp either = value.c1.is_zero() ? value.c0 : (value.c0 + root_candidate(value.norm())) * half;
    const Fp first = root_candidate(either), second = value.c1 * half * first.inverse();
    return first.square() == either ? Fp2{first, second} : Fp2{second, first};
}

template <class F>
void compress_point(const Affine<F>& point, std::byte* bytes) {
    encoding::write_coordinate(point.x, bytes);
    bytes[0] |= encoding::compressed_flag;
    if (point.is_infinity()) bytes[0] |= encoding::infinity_flag;
    if (exceeds_its_negative(point.y)) bytes[0] |= encoding::larger_y_flag;
}

/// Returns what is wrong, or null.
template <class F>
const char* decompress_point(const std::byte* stored, Affine<F>& point) {
    std::byte bytes[sizeof(F)];
    std::memcpy(bytes, stored, sizeof(bytes));
    const auto take_flag = [&](std::byte flag) { return (std::exchange(bytes[0], bytes[0] & ~flag) & flag) == flag; };
    if (!take_flag(encoding::compressed_flag)) return "is not marked as compressed";
    if (take_flag(encoding::infinity_flag)) return "is marked as the point at infinity";
    const bool larger_y = take_flag(encoding::larger_y_flag);
    if (!encoding::read_coordinate(bytes, point.x)) return "has a coordinate past the modulus";
    const F y_squared = point.x.square() * point.x + encoding::curve_constant<F>();
    point.y = root_candidate(y_squared);
    if (point.y.square() != y_squared) return "is off the curve";
    if (exceeds_its_negative(point.y) != larger_y) point.y = -point.y;
    return nullptr;
}

}  // namespace

std::array<std::byte, compressed_proof_bytes> compress_proof(const ProofBytes& proof) {
    const Proof<Bls12381> points = proof.as<Bls12381>();
    std::array<std::byte, compressed_proof_bytes> bytes{};
    compress_point(points.a, bytes.data());
    compress_point(points.b, bytes.data() + proof_b_offset);
    compress_point(points.c, bytes.data() + proof_c_offset);
    return bytes;
}

std::string proofs_to_compressed(std::span<const ProofBytes> proofs) {
    std::string joined;
    for (const ProofBytes& proof : proofs) {
        const auto bytes = compress_proof(proof);
        joined.append(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    return joined;
}

std::variant<Proof<Bls12381>, std::string> decompress_proof(std::span<const std::byte, compressed_proof_bytes> bytes) {
    Proof<Bls12381> proof{};
    if (const char* defect = decompress_point(bytes.data(), proof.a)) return fmt::format("pi_a {}", defect);
    if (const char* defect = decompress_point(&bytes[proof_b_offset], proof.b)) return fmt::format("pi_b {}", defect);
    if (const char* defect = decompress_point(&bytes[proof_c_offset], proof.c)) return fmt::format("pi_c {}", defect);
    return proof;
}

}  // namespace millrace

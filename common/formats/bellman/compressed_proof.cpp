#include "common/formats/bellman/compressed_proof.hpp"

#include "common/formats/point_compression.hpp"

namespace millrace {
namespace {

using encoding::compress_point;
using encoding::decompress_point;
using encoding::Fp;
using encoding::Fp2;

constexpr std::size_t proof_b_offset = sizeof(Fp), proof_c_offset = sizeof(Fp) + sizeof(Fp2);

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

#include "common/verifier/commitment_hashes.hpp"

#include <nettle/sha2.h>
#include <nettle/sha3.h>

#include "common/formats/gnark/points.hpp"
#include "common/formats/point_encoding.hpp"

namespace millrace {
namespace {

std::string sha256_of(std::string_view message) {
    sha256_ctx context;
    sha256_init(&context);
    sha256_update(&context, message.size(), reinterpret_cast<const std::uint8_t*>(message.data()));
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    sha256_digest(&context, digest.size(), reinterpret_cast<std::uint8_t*>(digest.data()));
    return digest;
}

/// RFC 9380's expand_message_xmd with SHA-256, for 48 bytes.
std::string expand_message(const std::string& message, std::string tag) {
    constexpr char wanted_bytes = 48;
    tag += static_cast<char>(tag.size());
    const std::string seed =
        sha256_of(std::string(SHA256_BLOCK_SIZE, '\0') + message + '\0' + wanted_bytes + '\0' + tag);
    const std::string first = sha256_of(seed + '\1' + tag);
    std::string mixed = seed;
    for (std::size_t i = 0; i < mixed.size(); ++i) mixed[i] = static_cast<char>(mixed[i] ^ first[i]);
    return (first + sha256_of(mixed + '\2' + tag)).substr(0, wanted_bytes);
}

/// Ethereum's Keccak-256 differs from SHA3-256, which is all that Nettle has, in its padding.
std::string keccak256(std::string message) {
    message += '\1';
    message.resize((message.size() + SHA3_256_BLOCK_SIZE - 1) / SHA3_256_BLOCK_SIZE * SHA3_256_BLOCK_SIZE);
    message.back() = static_cast<char>(message.back() | 0x80);
    sha3_state state{};
    auto* const bytes = reinterpret_cast<char*>(state.a);
    for (std::size_t block = 0; block < message.size(); block += SHA3_256_BLOCK_SIZE) {
        for (std::size_t i = 0; i < SHA3_256_BLOCK_SIZE; ++i)
            bytes[i] = static_cast<char>(bytes[i] ^ message[block + i]);
        sha3_permute(&state);
    }
    return {bytes, SHA3_256_DIGEST_SIZE};
}

template <class Fr>
Fr reduced(std::string_view big_endian) {
    const Fr base = Fr::from_u64(256);
    Fr value = Fr::zero();
    for (const char byte : big_endian) value = value * base + Fr::from_u64(static_cast<std::uint8_t>(byte));
    return value;
}

template <class Fr>
std::string joined(std::span<const Fr> values) {
    std::string bytes(values.size_bytes(), '\0');
    for (std::size_t i = 0; i < values.size(); ++i)
        encoding::write_coordinate(values[i], reinterpret_cast<std::byte*>(&bytes[i * sizeof(Fr)]));
    return bytes;
}

}  // namespace

template <class Curve>
typename Curve::Fr hash_commitment(CommitmentHash hash, const G1Affine<Curve>& point,
                                   std::span<const typename Curve::Fr> hashed) {
    std::string message;
    gnark::append_raw(message, point);
    message += joined(hashed);
    return reduced<typename Curve::Fr>(hash == CommitmentHash::solidity ? keccak256(message)
                                                                        : expand_message(message, "bsb22-commitment"));
}

template <class Curve>
std::vector<typename Curve::Fr> commitment_values(std::span<const CommitmentKey<Curve>> keys, CommitmentHash hash,
                                                  std::span<const G1Affine<Curve>> points,
                                                  std::span<const Scalar> publics) {
    using Fr = typename Curve::Fr;
    std::vector<Fr> values;
    for (const CommitmentKey<Curve>& key : keys) {
        std::vector<Fr> hashed;
        hashed.reserve(key.hashed.size());
        for (const std::uint64_t place : key.hashed)
            hashed.push_back(place <= publics.size() ? Fr::from_int(publics[place - 1])
                                                     : values.at(place - 1 - publics.size()));
        values.push_back(hash_commitment<Curve>(hash, points[values.size()], hashed));
    }
    return values;
}

template <class Fr>
Fr folding_challenge(std::span<const Fr> values) {
    return reduced<Fr>(expand_message(joined(values), "G16-BSB22"));
}

template Bn254::Fr hash_commitment<Bn254>(CommitmentHash, const G1Affine<Bn254>&, std::span<const Bn254::Fr>);
template std::vector<Bn254::Fr> commitment_values(std::span<const CommitmentKey<Bn254>>, CommitmentHash,
                                                  std::span<const G1Affine<Bn254>>, std::span<const Scalar>);
template Bn254::Fr folding_challenge(std::span<const Bn254::Fr>);
template Bls12381::Fr hash_commitment<Bls12381>(CommitmentHash, const G1Affine<Bls12381>&,
                                                std::span<const Bls12381::Fr>);
template std::vector<Bls12381::Fr> commitment_values(std::span<const CommitmentKey<Bls12381>>, CommitmentHash,
                                                     std::span<const G1Affine<Bls12381>>, std::span<const Scalar>);
template Bls12381::Fr folding_challenge(std::span<const Bls12381::Fr>);

}  // namespace millrace

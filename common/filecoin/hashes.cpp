#include "common/filecoin/hashes.hpp"

#include <nettle/sha2.h>
#include <sodium/crypto_generichash_blake2b.h>

#include <cstring>

#include "common/filecoin/poseidon/poseidon.hpp"

namespace millrace::filecoin {

Bytes32 sha256_of_parts(std::initializer_list<ByteSpan> parts) {
    sha256_ctx context{};
    sha256_init(&context);
    for (const ByteSpan& part : parts) sha256_update(&context, part.size(), part.data());
    Bytes32 digest;
    sha256_digest(&context, digest.size(), digest.data());
    return digest;
}

void hash_level(const Tree& tree, unsigned level, std::span<const Element* const> children,
                std::span<Element> parents) {
    if (!tree.uses_sha256) return poseidon_each(poseidon_for(tree.arity(level)), children, parents);
    for (std::size_t i = 0; i < parents.size(); ++i) parents[i] = sha256_node(children[i][0], children[i][1]);
}

void blake2b(std::span<std::uint8_t> digest, ByteSpan message, std::string_view key) {
    MILLRACE_CHECK(crypto_generichash_blake2b(digest.data(), digest.size(), message.data(), message.size(),
                                              bytes_of(key).data(), key.size()) == 0);
}

std::array<std::uint32_t, 16> chacha_block(unsigned rounds, const Bytes32& key,
                                           const std::array<std::uint8_t, 12>& nonce, std::uint32_t counter) {
    std::array<std::uint32_t, 16> start;
    std::memcpy(start.data(), "expand 32-byte k", 16);
    std::memcpy(&start[4], key.data(), key.size());
    start[12] = counter;
    std::memcpy(&start[13], nonce.data(), nonce.size());

    std::array<std::uint32_t, 16> x = start;
    for (unsigned round = 0; round < rounds; ++round) {
        // Even rounds mix the columns of the 4 by 4 state, and odd ones its diagonals.
        for (unsigned i = 0, slant = round % 2; i < 4; ++i) {
            std::uint32_t &a = x[i], &b = x[4 + (i + slant) % 4], &c = x[8 + (i + 2 * slant) % 4],
                          &d = x[12 + (i + 3 * slant) % 4];
            for (const auto& [first, second] : {std::pair{16, 12}, {8, 7}}) {
                d = std::rotl(d ^ (a += b), first);
                b = std::rotl(b ^ (c += d), second);
            }
        }
    }
    for (unsigned i = 0; i < x.size(); ++i) x[i] += start[i];
    return x;
}

}  // namespace millrace::filecoin

#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "common/filecoin/element.hpp"
#include "common/filecoin/shape.hpp"

/// The hashes and the stream cipher that Filecoin derives its challenges and its graph with.
namespace millrace::filecoin {

using ByteSpan = std::span<const std::uint8_t>;

template <class Value>
ByteSpan bytes_of(const Value& value) {
    if constexpr (requires { value.data(); }) {
        return {reinterpret_cast<const std::uint8_t*>(value.data()), value.size() * sizeof(*value.data())};
    } else {
        return {reinterpret_cast<const std::uint8_t*>(&value), sizeof(value)};
    }
}

Bytes32 sha256_of_parts(std::initializer_list<ByteSpan> parts);

/// Hashes the parts' concatenated bytes. Integers and elements are little-endian.
template <class... Parts>
Bytes32 sha256(const Parts&... parts) {
    return sha256_of_parts({bytes_of(parts)...});
}

/// A node of the data tree.
inline Element sha256_node(const Element& left, const Element& right) {
    return Element::from_digest(sha256(left, right));
}

/// Hashes one level of a tree. Each of `children` is the address of one parent's children.
void hash_level(const Tree& tree, unsigned level, std::span<const Element* const> children, std::span<Element> parents);

/// The length of `digest` is a parameter of the hash. `key` may be empty.
void blake2b(std::span<std::uint8_t> digest, ByteSpan message, std::string_view key = {});

/// Block `counter` of ChaCha's stream. The graph uses 8 rounds, which the common libraries do not offer.
std::array<std::uint32_t, 16> chacha_block(unsigned rounds, const Bytes32& key,
                                           const std::array<std::uint8_t, 12>& nonce, std::uint32_t counter);

}  // namespace millrace::filecoin

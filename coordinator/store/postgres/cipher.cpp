#include "coordinator/store/postgres/cipher.hpp"

#include <endian.h>
#include <sodium.h>

#include "common/base/error.hpp"

namespace millrace::store::postgres {
namespace {

constexpr std::size_t nonce_bytes = crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
constexpr std::size_t tag_bytes = crypto_aead_xchacha20poly1305_ietf_ABYTES;

unsigned char* as_unsigned(char* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* as_unsigned(const char* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }

std::string associated_data(const Place& place) {
    const std::array<std::uint64_t, 4> words{htole64(static_cast<std::uint64_t>(place.kind)), htole64(place.owner),
                                             htole64(place.partition), htole64(place.chunk)};
    return {reinterpret_cast<const char*>(words.data()), sizeof(words)};
}

}  // namespace

Cipher::Cipher(const std::optional<FarmKey>& farm_key) {
    if (!farm_key) return;
    if (sodium_init() < 0) fail(Fault::system, "libsodium cannot start");
    key_id_.resize(crypto_kdf_BYTES_MIN);
    crypto_kdf_derive_from_key(as_unsigned(key_id_.data()), key_id_.size(), 0, "millrace", farm_key->data());
    crypto_kdf_derive_from_key(key_.data(), key_.size(), 1, "millrace", farm_key->data());
}

std::string Cipher::encrypt(const Place& place, std::string_view plain) const {
    if (!has_key()) throw std::logic_error("there is no key to encrypt with");
    const std::string associated = associated_data(place);
    std::string encrypted(nonce_bytes + plain.size() + tag_bytes, '\0');
    unsigned char* const nonce = as_unsigned(encrypted.data());
    randombytes_buf(nonce, nonce_bytes);
    crypto_aead_xchacha20poly1305_ietf_encrypt(nonce + nonce_bytes, nullptr, as_unsigned(plain.data()), plain.size(),
                                               as_unsigned(associated.data()), associated.size(), nullptr, nonce,
                                               key_.data());
    return encrypted;
}

std::optional<std::string> Cipher::decrypt(const Place& place, std::string_view encrypted) const {
    if (!has_key() || encrypted.size() < nonce_bytes + tag_bytes) return std::nullopt;
    const std::string associated = associated_data(place);
    std::string plain(encrypted.size() - nonce_bytes - tag_bytes, '\0');
    const unsigned char* const nonce = as_unsigned(encrypted.data());
    if (crypto_aead_xchacha20poly1305_ietf_decrypt(as_unsigned(plain.data()), nullptr, nullptr, nonce + nonce_bytes,
                                                   encrypted.size() - nonce_bytes, as_unsigned(associated.data()),
                                                   associated.size(), nonce, key_.data()) != 0)
        return std::nullopt;
    return plain;
}

}  // namespace millrace::store::postgres

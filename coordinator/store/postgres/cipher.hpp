#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/farm_key/farm_key.hpp"

namespace millrace::store::postgres {

/// The associated data of an encrypted value, which decrypts nowhere else. Stored values depend on these numbers.
struct Place {
    enum class Kind : std::uint64_t { input, blinding, log, message, digest };

    Kind kind = Kind::input;
    /// The job's id. A digest is stored before its job has one, and belongs to the job's user.
    std::uint64_t owner = 0;
    std::uint64_t partition = 0, chunk = 0;
};

/// XChaCha20-Poly1305 under the farm's key, if this host has one. An encrypted value is a random nonce of 24 bytes, the
/// ciphertext, and a tag of 16 bytes. Thread-safe.
class Cipher {
public:
    explicit Cipher(const std::optional<FarmKey>& farm_key);

    [[nodiscard]] bool has_key() const { return !key_id_.empty(); }
    /// Identifies the key without revealing anything about it. Empty without a key.
    [[nodiscard]] const std::string& key_id() const { return key_id_; }

    /// Requires `has_key()`.
    [[nodiscard]] std::string encrypt(const Place& place, std::string_view plain) const;
    /// Nothing if the value is damaged, belongs elsewhere, or was not encrypted with this host's key.
    [[nodiscard]] std::optional<std::string> decrypt(const Place& place, std::string_view encrypted) const;

private:
    FarmKey key_{};
    std::string key_id_;
};

}  // namespace millrace::store::postgres

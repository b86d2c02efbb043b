#pragma once

#include <random>

#include "tests/integration/harness.hpp"

namespace millrace::testing {

/// Of 63 points, made by snarkjs. `curve` is "bn254" or "bls12_381".
inline fs::path small_ptau(const std::string& curve) { return data_path("ptau/" + curve + ".ptau"); }

/// Raw, and below the modulus of either curve.
inline std::string random_scalars(std::size_t count, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::string bytes(32 * count, '\0');
    for (std::size_t at = 0; at < bytes.size(); ++at)
        bytes[at] = static_cast<char>(random() % (at % 32 == 0 ? 48 : 256));
    return bytes;
}

inline std::string as_hex(std::string_view bytes) {
    std::string text = "0x";
    for (const char byte : bytes) text += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return text;
}

inline std::string repeated(const std::string& text, std::size_t times) {
    std::string all;
    while (times-- > 0) all += text;
    return all;
}

}  // namespace millrace::testing

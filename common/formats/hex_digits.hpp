#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace millrace::hex {

inline constexpr std::string_view spaces = " \t\r\n\v\f";

/// What `value_of` gives for white space, and for anything else that is no digit.
inline constexpr std::uint8_t space = 0x10, stray = 0x20;

inline constexpr std::array<std::uint8_t, 256> values = [] {
    std::array<std::uint8_t, 256> table{};
    table.fill(stray);
    for (const char character : spaces) table[character] = space;
    for (std::uint8_t value = 0; value < 16; ++value) {
        table["0123456789abcdef"[value]] = table["0123456789ABCDEF"[value]] = value;
    }
    return table;
}();

constexpr std::uint8_t value_of(char character) { return values[static_cast<unsigned char>(character)]; }

constexpr bool has_prefix(std::string_view text) { return text.starts_with("0x") || text.starts_with("0X"); }

/// Reads two characters for each byte. False if any was no digit; the bytes are then meaningless.
inline bool decode(const char* digits, std::span<std::byte> bytes) {
    unsigned seen = 0;
    for (std::byte& byte : bytes) {
        const unsigned high = value_of(*digits++), low = value_of(*digits++);
        seen |= high | low;
        byte = static_cast<std::byte>(high << 4 | low);
    }
    return seen < space;
}

}  // namespace millrace::hex

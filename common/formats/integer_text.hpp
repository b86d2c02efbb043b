#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>

#include "common/algebra/bigint.hpp"

namespace millrace {

template <std::size_t N>
std::string to_decimal(BigInt<N> value) {
    std::string digits;
    do {
        digits += static_cast<char>('0' + value.divide(10));
    } while (!value.is_zero());
    std::reverse(digits.begin(), digits.end());
    return digits;
}

/// The largest value, which is past every modulus of its size.
template <std::size_t N>
inline constexpr BigInt<N> out_of_range = BigInt<N>{} - BigInt<N>{1};

/// Reads decimal digits, or hexadecimal ones after 0x, with an optional sign and surrounding spaces. An integer
/// that is negative or too large gives `out_of_range`; any other text gives nothing.
template <std::size_t N>
std::optional<BigInt<N>> parse_integer(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(spaces)));
    text = text.substr(0, text.find_last_not_of(spaces) + 1);
    const bool negative = text.starts_with('-');
    if (negative || text.starts_with('+')) text.remove_prefix(1);
    const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
    if (hexadecimal) text.remove_prefix(2);
    // "7.0" has been through a double, which keeps an integer exact only up to 15 digits.
    if (!hexadecimal && text.ends_with(".0") && text.size() <= 15 + 2) text.remove_suffix(2);
    if (text.empty()) return std::nullopt;

    const int base = hexadecimal ? 16 : 10;
    BigInt<N> value{};
    bool overflowed = false;
    for (const char& digit : text) {
        Limb carry = 0;
        if (std::from_chars(&digit, &digit + 1, carry, base).ec != std::errc{}) return std::nullopt;
        for (Limb& limb : value.limb) {
            const DoubleLimb sum = DoubleLimb{limb} * base + carry;
            limb = static_cast<Limb>(sum);
            carry = static_cast<Limb>(sum >> 64);
        }
        overflowed |= carry != 0;
    }
    return overflowed || (negative && !value.is_zero()) ? out_of_range<N> : value;
}

}  // namespace millrace

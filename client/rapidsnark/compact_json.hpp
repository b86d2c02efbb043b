#pragma once

#include <string>

namespace millrace::rapidsnark {

/// snarkjs's JSON as rapidsnark spells it: on one line, and with no name for its only curve.
inline std::string compact(std::string_view json) {
    std::string text(json);
    std::erase_if(text, [](char letter) { return letter == ' ' || letter == '\n'; });
    constexpr std::string_view curve = R"(,"curve":"bn128")";
    if (const std::size_t place = text.find(curve); place != std::string::npos) text.erase(place, curve.size());
    return text;
}

}  // namespace millrace::rapidsnark

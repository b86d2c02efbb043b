#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

namespace millrace {

/// `text` with its control characters spelt as \xNN, so that it stays on one line and cannot steer a terminal.
inline std::string printable(std::string_view text) {
    std::string result;
    for (const char character : text) {
        const auto code = static_cast<unsigned char>(character);
        if (code < 0x20 || code == 0x7f) {
            result += fmt::format("\\x{:02x}", code);
        } else {
            result += character;
        }
    }
    return result;
}

}  // namespace millrace

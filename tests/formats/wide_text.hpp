#pragma once

#include <string>
#include <string_view>

namespace millrace::testing {

/// ASCII as UTF-16 or UTF-32, with no byte order mark.
inline std::string widened(std::string_view text, std::size_t width, bool is_big_endian) {
    std::string wide(text.size() * width, '\0');
    for (std::size_t i = 0; i < text.size(); ++i) wide[i * width + (is_big_endian ? width - 1 : 0)] = text[i];
    return wide;
}

}  // namespace millrace::testing

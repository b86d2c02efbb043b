#include "common/base/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>

namespace millrace {

std::string format_bytes(std::uint64_t bytes) {
    if (bytes < kibibyte) return fmt::format("{} B", bytes);
    constexpr std::array units{"KiB", "MiB", "GiB", "TiB"};
    double value = static_cast<double>(bytes) / kibibyte;
    std::size_t unit = 0;
    for (; value >= kibibyte && unit + 1 < units.size(); ++unit) value /= kibibyte;
    return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, units[unit]);
}

std::optional<std::uint64_t> parse_bytes(std::string_view text) {
    double number = 0;
    const char* const end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data(), end, number, std::chars_format::fixed);
    if (error != std::errc{} || !(number >= 0)) return std::nullopt;

    std::string unit;
    for (const char letter : std::string_view(rest, end)) {
        if (letter != ' ') unit += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    }
    if (unit != "b") {
        const std::size_t prefix = unit.empty() ? std::string_view::npos : std::string_view("kmgt").find(unit[0]);
        if (prefix == std::string_view::npos) return std::nullopt;
        const std::string suffix = unit.substr(1);
        if (!suffix.empty() && suffix != "i" && suffix != "ib" && suffix != "b") return std::nullopt;
        number *= std::pow(suffix == "b" ? 1000.0 : 1024.0, static_cast<double>(prefix + 1));
    }
    if (number >= 0x1p63) return std::nullopt;
    return static_cast<std::uint64_t>(std::llround(number));
}

std::optional<std::uint64_t> parse_duration_ms(std::string_view text) {
    struct Unit {
        std::string_view spellings;
        double ms;
    };
    constexpr std::array<Unit, 5> units{{{" ms msec millisecond milliseconds ", 1},
                                         {" s sec secs second seconds ", 1e3},
                                         {" m min mins minute minutes ", 60e3},
                                         {" h hr hrs hour hours ", 3600e3},
                                         {" d day days ", 86400e3}}};
    const char* at = text.data();
    const char* const end = at + text.size();
    const auto skip_spaces = [&] { at = std::find_if(at, end, [](char letter) { return letter != ' '; }); };
    double total_ms = 0;
    skip_spaces();
    do {
        double number = 0;
        const auto parsed = std::from_chars(at, end, number, std::chars_format::fixed);
        if (parsed.ec != std::errc{} || !(number >= 0)) return std::nullopt;
        at = parsed.ptr;
        std::string word = " ";
        for (skip_spaces(); at != end && std::isalpha(static_cast<unsigned char>(*at)) != 0; ++at) {
            word += static_cast<char>(std::tolower(static_cast<unsigned char>(*at)));
        }
        const auto* unit = std::find_if(units.begin(), units.end(), [&](const Unit& each) {
            return each.spellings.find(word + " ") != std::string_view::npos;
        });
        if (unit == units.end()) return std::nullopt;
        total_ms += number * unit->ms;
        skip_spaces();
    } while (at != end);
    if (total_ms >= 0x1p63) return std::nullopt;
    return static_cast<std::uint64_t>(std::llround(total_ms));
}

}  // namespace millrace

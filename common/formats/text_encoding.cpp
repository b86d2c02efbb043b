#include "common/formats/text_encoding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>
#include <string_view>

namespace millrace {
namespace {
using namespace std::string_view_literals;

enum class ByteOrder { little, big };

template <class Unit>
std::string decode(std::string_view text, ByteOrder order) {
    std::basic_string<Unit> units(text.size() / sizeof(Unit), 0);
    for (std::size_t i = 0; i < units.size() * sizeof(Unit); ++i) {
        const std::size_t place = order == ByteOrder::little ? i % sizeof(Unit) : sizeof(Unit) - 1 - i % sizeof(Unit);
        units[i / sizeof(Unit)] |= Unit{static_cast<unsigned char>(text[i])} << 8 * place;
    }
    return boost::locale::conv::utf_to_utf<char>(units);
}

std::string decode(std::string_view text) {
    const std::string_view after_first = text.substr(std::min<std::size_t>(1, text.size()));
    if (text.starts_with("\0\0"sv)) return decode<char32_t>(text, ByteOrder::big);
    if (text.starts_with("\xff\xfe\0\0"sv) || after_first.starts_with("\0\0\0"sv)) {
        return decode<char32_t>(text, ByteOrder::little);
    }
    if (text.starts_with("\xfe\xff") || text.starts_with('\0')) return decode<char16_t>(text, ByteOrder::big);
    if (text.starts_with("\xff\xfe") || after_first.starts_with('\0')) return decode<char16_t>(text, ByteOrder::little);
    return std::string(text);
}

}  // namespace

std::string to_utf8(std::span<const std::byte> bytes) {
    constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
    std::string text = decode({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
    return text;
}

std::string valid_utf8(std::string_view text) {
    namespace utf = boost::locale::utf;
    std::string valid;
    for (const char *next = text.begin(), *first = next; next != text.end(); first = next) {
        if (utf::is_valid_codepoint(utf::utf_traits<char>::decode(next, text.end()))) {
            valid.append(first, next);
        } else {
            valid += fmt::format("\\x{:02x}", static_cast<unsigned char>(*first));
            next = first + 1;
        }
    }
    return valid;
}

}  // namespace millrace

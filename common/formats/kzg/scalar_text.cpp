#include "common/formats/kzg/scalar_text.hpp"

#include <algorithm>
#include <cctype>

#include "common/formats/file_kind.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace {
namespace {

constexpr std::size_t scalar_digits = 2 * scalar_bytes;

struct HexScan {
    std::vector<std::byte> bytes;
    std::size_t digits = 0;
    /// Where the text stops being hex, if it does.
    std::optional<std::size_t> stray;
};

/// 0x may start any word that starts a scalar. Were a file with one on each line taken as raw, its characters would
/// pass for scalars.
HexScan scan_hex(std::string_view text) {
    HexScan scan;
    std::array<std::byte, scalar_bytes> scalar{};
    const auto keep_scalar = [&] {
        if (scan.bytes.empty()) scan.bytes.reserve(text.size() / 2);
        scan.bytes.insert(scan.bytes.end(), scalar.begin(), scalar.end());
    };
    bool starts_word = true;
    for (std::size_t place = 0; place < text.size();) {
        const std::uint8_t value = hex::value_of(text[place]);
        const std::size_t digit = scan.digits % scalar_digits;
        if (value == hex::stray) return {.stray = place};
        if (value == hex::space) {
            ++place;
        } else if (digit == 0 && starts_word && hex::has_prefix(text.substr(place))) {
            place += 2;
        } else if (digit == 0 && text.size() - place >= scalar_digits && hex::decode(&text[place], scalar)) {
            place += scalar_digits;
            scan.digits += scalar_digits;
            keep_scalar();
        } else {
            scalar[digit / 2] = scalar[digit / 2] << 4 | std::byte{value};
            ++place;
            if (++scan.digits % scalar_digits == 0) keep_scalar();
        }
        starts_word = value == hex::space;
    }
    return scan;
}

/// The text, if the bytes are ASCII in UTF-16 or UTF-32. Raw scalars start with zeros too, so unlike `to_utf8` this
/// drops nothing, and stops at the first unit that does not fit.
std::optional<std::string> narrow_ascii(std::string_view bytes) {
    constexpr std::uint32_t byte_order_mark = 0xfeff;
    for (const std::size_t width : {2, 4}) {
        for (const bool is_big_endian : {false, true}) {
            std::string text;
            std::size_t place = 0;
            for (; place + width <= bytes.size(); place += width) {
                std::uint32_t unit = 0;
                for (std::size_t i = 0; i < width; ++i) {
                    unit = unit << 8 | static_cast<unsigned char>(bytes[place + (is_big_endian ? i : width - 1 - i)]);
                }
                if (unit == byte_order_mark && place == 0) continue;
                if (unit == 0 || unit > 0x7f) break;
                text += static_cast<char>(unit);
            }
            if (place == bytes.size()) return text;
        }
    }
    return std::nullopt;
}

std::string position_in(std::string_view text, std::size_t offset) {
    const std::string_view before = text.substr(0, offset);
    return fmt::format("line {}, column {}", std::count(before.begin(), before.end(), '\n') + 1,
                       before.size() - (before.rfind('\n') + 1) + 1);
}

/// On BLS12-381 such text could pass for raw scalars, and give a commitment that nobody meant.
bool is_mistyped_hex(std::string_view text) {
    std::size_t others = 0;
    for (const char character : text) {
        if (std::isxdigit(static_cast<unsigned char>(character)) != 0 || hex::value_of(character) == hex::space)
            continue;
        if (std::iscntrl(static_cast<unsigned char>(character)) != 0 || ++others > text.size() / 16) return false;
    }
    return text.size() >= scalar_digits && (text.starts_with("0x") || text.find('\n') != std::string_view::npos);
}

}  // namespace

std::optional<std::vector<std::byte>> decode_scalar_text(const MappedFile& file) {
    std::string_view text(reinterpret_cast<const char*>(file.bytes().data()), file.bytes().size());
    const std::optional<std::string> narrowed = narrow_ascii(text);
    // No scalar starts with a byte order mark, but one may look like a few wide characters without it.
    const bool may_be_raw =
        narrowed && !text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff") && text.size() % scalar_bytes == 0;
    if (narrowed) text = *narrowed;
    if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);

    HexScan scan = scan_hex(text);
    if (scan.stray && is_mistyped_hex(text)) {
        fail(Fault::input, "{}: {} is neither a hex digit nor white space", file.name(),
             position_in(text, *scan.stray));
    }
    if (scan.stray) return std::nullopt;
    if (scan.digits > 0 && scan.digits % scalar_digits == 0) return std::move(scan.bytes);
    if (may_be_raw) return std::nullopt;
    if (scan.digits == 0) fail(Fault::input, "{} has no scalars: it is text with no hex digits", file.name());
    fail(Fault::input, "{} ends inside scalar {} (counting from 0): it has {} hex digits{}, and a scalar takes {}",
         file.name(), scan.digits / scalar_digits, scan.digits, scan.digits % 2 == 1 ? ", an odd number" : "",
         scalar_digits);
}

std::string why_not_scalar_text(const MappedFile& file) {
    const std::string start = to_utf8(file.bytes().first(std::min<std::size_t>(file.bytes().size(), 1024)));
    const auto plain = std::count_if(start.begin(), start.end(), [](char character) {
        return (character >= ' ' && character <= '~') || hex::value_of(character) == hex::space;
    });
    const bool is_text = 10 * static_cast<std::size_t>(plain) > 9 * start.size();
    const FileKind kind = kind_of(file);
    // These kinds are detected by one byte, which a raw scalar may also start with.
    const bool may_be_chance = !is_text && (kind == FileKind::json || kind == FileKind::html);
    if (kind != FileKind::unknown && !may_be_chance) {
        return fmt::format("The file looks like {}, not like a polynomial.", describe(kind));
    }
    if (!is_text) return {};
    const std::string text = to_utf8(file.bytes());
    const std::optional<std::size_t> stray = scan_hex(text).stray;
    if (!stray) return {};
    return fmt::format("The file was read as raw bytes because {} is neither a hex digit nor white space.",
                       position_in(text, *stray));
}

}  // namespace millrace

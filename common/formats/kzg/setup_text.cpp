#include "common/formats/kzg/setup_text.hpp"

#include <algorithm>
#include <charconv>

#include "common/formats/file_kind.hpp"
#include "common/formats/hex_digits.hpp"
#include "common/formats/kzg/trusted_setup.hpp"
#include "common/formats/text_encoding.hpp"

namespace millrace {
namespace {

struct SetupWord {
    std::string_view text;
    std::size_t line = 0;
};

/// Cuts text at white space. The word after the last is empty.
class SetupWords {
public:
    explicit SetupWords(std::string_view text) : rest_(text) {}

    SetupWord next() {
        for (; !rest_.empty() && hex::value_of(rest_[0]) == hex::space; rest_.remove_prefix(1)) {
            if (rest_[0] == '\n' || (rest_[0] == '\r' && !rest_.starts_with("\r\n"))) ++line_;
        }
        std::size_t length = 0;
        while (length < rest_.size() && hex::value_of(rest_[length]) != hex::space) ++length;
        const SetupWord word{rest_.substr(0, length), line_};
        rest_.remove_prefix(length);
        return word;
    }

    [[nodiscard]] bool at_end() const { return rest_.find_first_not_of(hex::spaces) == std::string_view::npos; }

private:
    std::string_view rest_;
    std::size_t line_ = 1;
};

std::optional<std::uint32_t> count_in(const SetupWord& word) {
    constexpr std::size_t max_digits = 9;
    std::uint32_t count = 0;
    const char* end = word.text.data() + word.text.size();
    if (word.text.empty() || word.text.size() > max_digits) return std::nullopt;
    return std::from_chars(word.text.data(), end, count).ptr == end ? std::optional(count) : std::nullopt;
}

/// Room for the whole file in UTF-32, twice over.
constexpr std::size_t max_bytes = 8 << 20;

/// Each list's name in JSON, and its name in early editions.
using ListNames = std::array<std::string_view, 2>;
constexpr ListNames lagrange_names{"g1_lagrange", "setup_G1_lagrange"}, monomial_names{"g1_monomial", "setup_G1"},
    g2_names{"g2_monomial", "setup_G2"};

}  // namespace

SetupText::SetupText(const MappedFile& file) : name_(file.name()) {
    if (file.bytes().size() > max_bytes)
        fail(Fault::input, "{} is too large for a trusted_setup.txt: it has {} bytes", name_, file.bytes().size());
    starts_like_trusted_setup(file.bytes()) ? read_lines(file) : read_object(read_json(file));
    file.check_unchanged();
}

void SetupText::fail_at(std::string_view place, std::string_view problem) const {
    fail(Fault::input, "{} is damaged: {} {}. Fetch it again.", name_, place, problem);
}

void SetupText::fail_for_all(std::string_view problem) const { fail_at("the points " + lagrange_places_, problem); }

template <class F>
void SetupText::add(std::vector<StoredPoint<F>>& points, std::string_view digits, std::string place,
                    std::string_view which) const {
    if (hex::has_prefix(digits)) digits.remove_prefix(2);
    if (digits.size() != 2 * sizeof(F))
        fail_at(place, fmt::format("has {} characters, but each of the {} has {} hex digits", digits.size(), which,
                                   2 * sizeof(F)));
    points.push_back({{}, std::move(place)});
    if (!hex::decode(digits.data(), points.back().bytes))
        fail_at(points.back().place, "has a character that is no hex digit");
}

void SetupText::read_lines(const MappedFile& file) {
    const std::string text = to_utf8(file.bytes());
    SetupWords words(text);
    const auto place_of = [](const SetupWord& word) { return fmt::format("line {}", word.line); };
    const auto section = [&](auto& points, std::size_t count, std::string_view name) {
        const std::string which = fmt::format("{} {}", count, name);
        while (points.size() < count) {
            const SetupWord word = words.next();
            if (word.text.empty())
                fail(Fault::input, "{} is truncated: it ends at line {}, after {} of its {}", name_, word.line,
                     points.size(), which);
            add(points, word.text, place_of(word), which);
        }
    };
    const SetupWord g1_count = words.next(), g2_count = words.next();
    if (count_in(g1_count) != blob_scalars)
        fail(Fault::input, "{} is not a setup for blobs: line {} does not count {} points", name_, g1_count.line,
             blob_scalars);
    const std::uint32_t g2_points = count_in(g2_count).value_or(0);
    if (g2_points < 2) fail_at(place_of(g2_count), "does not count two or more points of G2");

    const std::size_t first_line = SetupWords(words).next().line;
    section(lagrange, blob_scalars, "Lagrange points");
    lagrange_places_ = fmt::format("on lines {} to {}", first_line, lagrange.back().place.substr(sizeof("line")));
    section(g2_powers, g2_points, "points of G2");
    if (!words.at_end()) section(monomials, blob_scalars, "monomial points");
    if (!words.at_end()) fail_at(place_of(words.next()), "follows the last point");
}

void SetupText::read_object(const Json& object) {
    const auto list = [&](auto& points, const ListNames& names) {
        const std::string_view name = object.find(names[0]) != nullptr ? names[0] : names[1];
        const Json* const found = object.find(name);
        if (found == nullptr) return names[0];
        for (const Json& item : found->items)
            add(points, item.text, fmt::format("{}[{}]", name, points.size()), "points in its list");
        return name;
    };
    const auto require = [&](bool holds, std::string_view name, std::size_t count, std::string_view wanted) {
        if (!holds)
            fail(Fault::input, "{} is not a setup for blobs: its {} has {} points, and needs {}", name_, name, count,
                 wanted);
    };
    const std::string_view first = list(lagrange, lagrange_names), second = list(g2_powers, g2_names),
                           third = list(monomials, monomial_names);
    require(lagrange.size() == blob_scalars, first, lagrange.size(), "4096");
    require(g2_powers.size() >= 2, second, g2_powers.size(), "two or more");
    require(monomials.empty() || monomials.size() == blob_scalars, third, monomials.size(), "4096");
    lagrange_places_ = fmt::format("of {}", first);
}

bool starts_like_trusted_setup(std::span<const std::byte> bytes) {
    constexpr std::size_t examined_bytes = 2048, point_digits = 2 * sizeof(encoding::Fp);
    const std::string start = to_utf8(bytes.first(std::min(bytes.size(), examined_bytes)));
    SetupWords words(start);
    if (!count_in(words.next()) || !count_in(words.next())) return false;
    while (!words.at_end()) {
        const std::string_view word = words.next().text;
        if (word.size() == point_digits + (hex::has_prefix(word) ? 2 : 0)) return true;
    }
    return false;
}

bool is_trusted_setup(const MappedFile& file) {
    if (kind_of(file) != FileKind::json && kind_of(file) != FileKind::unknown)
        return kind_of(file) == FileKind::trusted_setup;
    if (file.bytes().size() > max_bytes) return false;
    const std::string text = to_utf8(file.bytes());
    for (const ListNames& names : {lagrange_names, monomial_names, g2_names}) {
        if (std::ranges::any_of(names,
                                [&](std::string_view name) { return text.find(json_quoted(name)) != text.npos; }))
            return true;
    }
    return false;
}

}  // namespace millrace

#include "gateway/http/parsers/target.hpp"

#include <charconv>

#include "common/base/units.hpp"
#include "gateway/http/parsers/message.hpp"

namespace millrace::http {
namespace {

std::string_view take_until(std::string_view& rest, char separator) {
    const std::string_view taken = rest.substr(0, rest.find(separator));
    rest.remove_prefix(std::min(taken.size() + 1, rest.size()));
    return taken;
}

/// `plus` is what a + stands for: in a query, a space.
std::string unescaped(std::string_view text, char plus) {
    std::string plain;
    for (std::size_t at = 0; at < text.size(); ++at) {
        auto byte = static_cast<unsigned char>(text[at] == '+' ? plus : text[at]);
        if (byte == '%') {
            const std::string_view digits = text.substr(at + 1, 2);
            if (std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin() != 2)
                reject(code::bad_request, "a % in the URL lacks its two hexadecimal digits. Write a % itself as %25");
            at += 2;
        }
        if (byte < 0x20 || byte == 0x7f) reject(code::bad_request, "the URL holds a control character");
        plain += static_cast<char>(byte);
    }
    return plain;
}

}  // namespace

Target parse_target(std::string_view text) {
    std::string_view path = take_until(text, '?');
    // The form that clients send to proxies, which a server must take too.
    for (const std::string_view scheme : {"http://", "https://"}) {
        if (path.starts_with(scheme)) path = path.substr(std::min(path.find('/', scheme.size()), path.size()));
    }
    if (!take_until(path, '/').empty()) reject(code::bad_request, "the URL's path does not start with a slash");

    Target target;
    while (!path.empty()) target.path.push_back(unescaped(take_until(path, '/'), '+'));
    while (!text.empty()) {
        std::string_view pair = take_until(text, '&');
        if (pair.empty()) continue;
        const std::string name = unescaped(take_until(pair, '='), ' ');
        if (!target.query.emplace(name, unescaped(pair, ' ')).second)
            reject(code::bad_request, "the parameter '{}' is given twice", name);
    }
    return target;
}

std::optional<std::string> Target::parameter(std::string_view name) const {
    const auto found = query.find(name);
    return found == query.end() ? std::nullopt : std::optional(found->second);
}

std::optional<std::uint64_t> Target::duration_ms(std::string_view name, std::uint64_t most_ms) const {
    const auto text = parameter(name);
    if (!text) return std::nullopt;
    const auto ms = parse_duration_ms(*text);
    if (!ms || *ms > most_ms)
        reject(code::bad_request, "'{}' takes a time with a unit, such as 30s, of at most {}s", name, most_ms / 1000);
    return ms;
}

}  // namespace millrace::http

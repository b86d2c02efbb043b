#include "common/config/value.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"

namespace millrace {
namespace {

std::string trimmed(std::string text) {
    text.erase(text.find_last_not_of(" \t\r\n") + 1);
    return text.erase(0, text.find_first_not_of(" \t\r\n"));
}

std::string normalised(std::string text) {
    for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return trimmed(std::move(text));
}

/// With percent-encoding undone, in lower case, and with no spaces.
std::string plain_spelling(std::string_view url) {
    std::string plain;
    for (; !url.empty(); url.remove_prefix(1)) {
        auto code = static_cast<unsigned char>(url[0]);
        if (code == '%' && url.size() > 2 && std::from_chars(&url[1], &url[2] + 1, code, 16).ptr == &url[2] + 1)
            url.remove_prefix(2);
        if (std::isspace(code) == 0) plain += static_cast<char>(std::tolower(code));
    }
    return plain;
}

/// `url` has no scheme. This goes by what the writer may have meant: libpq would take a password with a bare / or @ in
/// it for a host or a port, and quote it in an error.
bool may_hold_password(std::string_view url) {
    const std::string plain = plain_spelling(url);
    for (const char* parameter : {"password=", "passwd=", "pass=", "pwd="}) {
        if (plain.find(parameter) != std::string::npos) return true;
    }
    const std::size_t at = url.rfind('@');
    if (at != url.npos && plain_spelling(url.substr(0, at)).find(':') != std::string::npos) return true;
    // A port that is no number is the start of a password that YAML has cut short, or whose @ is encoded.
    const std::string hosts = plain_spelling(url.substr(0, url.find_first_of("/?")));
    bool in_brackets = false, in_port = false;
    for (const char letter : hosts) {
        if (in_port && letter != ',' && (letter < '0' || letter > '9')) return true;
        in_brackets = letter == '[' || (in_brackets && letter != ']');
        in_port = (in_port && letter != ',') || (letter == ':' && !in_brackets);
    }
    return false;
}

}  // namespace

std::string quotable(const std::string& text) {
    const std::size_t scheme_end = text.find("://");
    return printable(scheme_end == std::string::npos ? text : text.substr(0, scheme_end) + "://...");
}

ConfigValue::ConfigValue(const std::string& written, std::string where)
    : where_(std::move(where)), written_(written), quoted_(quotable(written)), text_(normalised(written)) {}

bool ConfigValue::is_auto() const { return text_ == "auto"; }

std::string ConfigValue::one_of(std::initializer_list<std::string_view> choices) const {
    if (std::find(choices.begin(), choices.end(), text_) != choices.end()) return text_;
    fail(Fault::input, "{} is '{}', but must be one of: {}", where_, quoted_, fmt::join(choices, ", "));
}

bool ConfigValue::flag() const {
    const std::string word = one_of({"true", "false", "yes", "no", "on", "off"});
    return word == "true" || word == "yes" || word == "on";
}

unsigned ConfigValue::count(unsigned max, unsigned min) const {
    unsigned number = 0;
    const char* const end = text_.data() + text_.size();
    const auto parsed = std::from_chars(text_.data(), end, number);
    if (parsed.ec == std::errc{} && parsed.ptr == end && number >= min && number <= max) return number;
    fail(Fault::input, "{} is '{}', but must be a whole number from {} to {}", where_, quoted_, min, max);
}

std::uint64_t ConfigValue::size(std::uint64_t min, std::uint64_t max) const {
    const auto bytes = parse_bytes(text_);
    if (!bytes) {
        fail(Fault::input, "{} is '{}', but must be a size with its unit, such as 512 MiB or 1.5 GB", where_, quoted_);
    }
    if (*bytes < min) fail(Fault::input, "{} is '{}', but must be at least {}", where_, quoted_, format_bytes(min));
    if (*bytes > max) fail(Fault::input, "{} is '{}', but must be at most {}", where_, quoted_, format_bytes(max));
    return *bytes;
}

std::uint64_t ConfigValue::duration_ms() const {
    const auto ms = parse_duration_ms(text_);
    if (ms && *ms >= 1000) return *ms;
    fail(Fault::input, "{} is '{}', but must be a time of at least a second with its unit, such as 12h or 7d", where_,
         quoted_);
}

std::string ConfigValue::store_url() const {
    if (text_ == "sqlite") return "";
    if (!text_.starts_with("postgresql://") && !text_.starts_with("postgres://"))
        fail(Fault::input, "{} must be sqlite, or a URL such as postgresql://millrace@db.example/millrace", where_);
    const std::size_t scheme_size = text_.find("//") + 2;
    const std::string rest = trimmed(written_).substr(scheme_size);
    if (may_hold_password(rest)) {
        fail(Fault::input,
             "{} seems to hold a password, which other users could read. Put it in a file that only the cluster's user "
             "can, and end the URL with ?passfile=PATH. If it has none, check the port, and write any later @ as %40",
             where_);
    }
    return text_.substr(0, scheme_size) + printable(rest);
}

std::string ConfigValue::text_or_none() const { return text_ == "none" || text_ == "off" ? "" : printable(written_); }

std::string ConfigValue::folder_or_none() const {
    std::string path = text_or_none();
    if (!path.empty() && !path.starts_with('/'))
        fail(Fault::input, "{} is '{}', but must be a folder's absolute path, or none", where_, quoted_);
    return path;
}

protocol::Priority ConfigValue::priority() const {
    const auto& names = protocol::priority_names;
    const auto* found = std::find(names.begin(), names.end(), one_of({names[0], names[1], names[2], names[3]}));
    return static_cast<protocol::Priority>(found - names.begin());
}

std::string yaml_quoted(const std::string& text) {
    std::string yaml = "\"";
    for (const char& letter : text) {
        if (letter == '"' || letter == '\\') yaml += '\\';
        yaml += printable({&letter, 1});
    }
    // Unescaped, a no-break space would be read as two spaces.
    for (std::size_t at = 0; (at = yaml.find("\xC2\xA0", at)) != std::string::npos;) yaml.replace(at, 2, "\\xa0");
    return yaml + '"';
}

}  // namespace millrace

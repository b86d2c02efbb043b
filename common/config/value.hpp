#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace millrace {

/// For messages. A slip in the YAML can put the store's URL, and a password in it, in any key or value.
std::string quotable(const std::string& text);

/// One key's value, read as whatever the key takes. One that does not fit is a `Fault::input`.
class ConfigValue {
public:
    /// `where` begins each message: the file, the line and the key.
    ConfigValue(const std::string& written, std::string where);

    [[nodiscard]] bool is_auto() const;
    [[nodiscard]] std::string one_of(std::initializer_list<std::string_view> choices) const;
    [[nodiscard]] bool flag() const;
    [[nodiscard]] unsigned count(unsigned max, unsigned min = 1) const;
    [[nodiscard]] std::uint64_t size(std::uint64_t min, std::uint64_t max) const;
    [[nodiscard]] std::uint64_t duration_ms() const;
    /// Empty for `sqlite`. No message quotes it, since it may hold a password.
    [[nodiscard]] std::string store_url() const;
    /// As it is written, but empty for `none` or `off`.
    [[nodiscard]] std::string text_or_none() const;
    /// The same for an absolute path. A cluster's processes do not start in the folder of whoever wrote it.
    [[nodiscard]] std::string folder_or_none() const;

private:
    std::string where_, written_, quoted_, text_;
};

}  // namespace millrace

#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include "common/protocol/types.hpp"

namespace millrace {

/// Makes text safe to quote in a message. A YAML slip can put the store's URL, with its password, in any key or value.
std::string quotable(const std::string& text);

/// The text as a quoted YAML scalar. yaml-cpp's emitter would replace bytes that are not UTF-8, which a path may have.
std::string yaml_quoted(const std::string& text);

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
    /// The text as written, or empty for `none` or `off`.
    [[nodiscard]] std::string text_or_none() const;
    /// Like `text_or_none`, but requires an absolute path, since a cluster's processes have another working folder.
    [[nodiscard]] std::string folder_or_none() const;
    [[nodiscard]] protocol::Priority priority() const;

private:
    std::string where_, written_, quoted_, text_;
};

}  // namespace millrace

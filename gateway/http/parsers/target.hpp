#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::http {

/// A request's path and query, with their escapes undone.
struct Target {
    /// The segments between slashes; none for "/".
    std::vector<std::string> path;
    std::map<std::string, std::string, std::less<>> query;

    [[nodiscard]] std::optional<std::string> parameter(std::string_view name) const;
    /// A duration with a unit, of at most `most_ms`.
    [[nodiscard]] std::optional<std::uint64_t> duration_ms(std::string_view name, std::uint64_t most_ms) const;
};

/// Rejects a bad escape, a control character and a repeated parameter. No error quotes a value.
Target parse_target(std::string_view text);

}  // namespace millrace::http

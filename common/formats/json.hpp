#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "common/os/mapped_file.hpp"

namespace millrace {

/// A JSON value whose numbers keep their spelling, so that integers of any length stay exact.
struct Json {
    enum class Kind : std::uint8_t { null, boolean, number, string, array, object, bytes };

    Kind kind = Kind::null;
    /// A string's content, a number or boolean as it was written, or the bytes.
    std::string text;
    /// An array's elements, or an object's values.
    std::vector<Json> items;
    /// An object's keys, in step with `items`. None repeats.
    std::vector<std::string> keys;

    /// An object's member, or null.
    [[nodiscard]] const Json* find(std::string_view key) const;
};

/// Takes UTF-8, UTF-16 and UTF-32, with or without a byte order mark; comments and trailing commas too.
/// Anything else is a `Fault::input` that names the line.
Json read_json(const MappedFile& file);

struct JsonOptions {
    /// Keeps an array of nothing but integers from 0 to 255 as `Kind::bytes`, in a hundredth of the memory.
    bool folds_bytes = false;
    /// A document with more values is refused. Folded bytes count as one.
    std::size_t max_values = SIZE_MAX;
};

/// Like `read_json`, but only for UTF-8 with no byte order mark. `name` is for messages.
Json parse_json(std::string_view text, const std::string& name, const JsonOptions& options = {});

/// `text` as a JSON string, with its quotes.
std::string json_quoted(std::string_view text);

}  // namespace millrace

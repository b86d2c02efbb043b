#include "common/formats/json_output.hpp"

#include <fmt/core.h>

#include <boost/json/serialize.hpp>
#include <cmath>
#include <utility>

#include "common/formats/json.hpp"

namespace millrace {
namespace {

std::string plain_decimal(double number) {
    if (!std::isfinite(number)) return "null";
    std::string text = fmt::format("{:.4f}", number);
    while (text.ends_with('0') && !text.ends_with(".0")) text.pop_back();
    return text;
}

/// Boost.JSON's serializer cannot be given the whole tree: it writes 1.5 as 1.5E0, and copies bytes that are not UTF-8.
void append_json(std::string& text, const boost::json::value& value) {
    const char* separator = "";
    if (const auto* object = value.if_object()) {
        text += '{';
        for (const auto& member : *object) {
            text.append(std::exchange(separator, ", ")).append(json_quoted(member.key())).append(": ");
            append_json(text, member.value());
        }
        text += '}';
    } else if (const auto* array = value.if_array()) {
        text += '[';
        for (const auto& item : *array) append_json(text.append(std::exchange(separator, ", ")), item);
        text += ']';
    } else if (const auto* string = value.if_string()) {
        text += json_quoted({string->data(), string->size()});
    } else {
        text += value.is_double() ? plain_decimal(value.get_double()) : serialize(value);
    }
}

}  // namespace

std::string json_line(const boost::json::value& value) {
    std::string text;
    append_json(text, value);
    text += '\n';
    return text;
}

}  // namespace millrace

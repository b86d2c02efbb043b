#pragma once

#include <charconv>

#include "gateway/http/routes.hpp"

namespace millrace::http {

inline bool flag_parameter(const Call& call, std::string_view name) {
    const std::string value = lower_case(call.target.parameter(name).value_or("false"));
    if (value != "true" && value != "false") reject(code::bad_request, "'{}' is true or false", name);
    return value == "true";
}

inline std::optional<std::uint64_t> number_parameter(const Call& call, std::string_view name, std::uint64_t most) {
    const auto text = call.target.parameter(name);
    if (!text) return std::nullopt;
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(text->data(), text->data() + text->size(), number);
    if (error != std::errc{} || *end != '\0' || number == 0 || number > most)
        reject(code::bad_request, "'{}' is a number from 1 to {}", name, most);
    return number;
}

}  // namespace millrace::http

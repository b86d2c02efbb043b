#pragma once

#include <boost/json/value.hpp>
#include <functional>
#include <optional>
#include <string>

/// Reports are built as Boost.JSON's values and written here. Only their sources include this, since it is slow to
/// compile.
namespace millrace {

/// The value on one line, with a newline after it. Doubles are plain decimals of at most four places, or null if they
/// are not finite. Strings are spelt as by `json_quoted`, so the result is UTF-8 whatever bytes they hold.
std::string json_line(const boost::json::value& value);

template <class Items, class ToValue = std::identity>
boost::json::array array_of(const Items& items, const ToValue& to_value = {}) {
    boost::json::array array;
    for (const auto& item : items) array.emplace_back(to_value(item));
    return array;
}

template <class T>
boost::json::value value_if(bool is_present, const T& value) {
    return is_present ? boost::json::value(value) : boost::json::value();
}

template <class T>
boost::json::value or_null(const std::optional<T>& value) {
    return value ? boost::json::value(*value) : boost::json::value();
}

inline boost::json::value text_or_null(const std::string& text) { return value_if(!text.empty(), text); }

}  // namespace millrace

#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::cli {

using Row = std::vector<std::string>;

/// Columns two spaces apart, as many as the first row has, each line after `indent`.
inline std::string table(const std::vector<Row>& rows, std::string_view indent = "") {
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    std::string text;
    for (const Row& row : rows) {
        text += indent;
        for (std::size_t column = 0; column < row.size(); ++column)
            text += fmt::format("{:<{}}  ", row[column], widths[column]);
        text.erase(text.find_last_not_of(' ') + 1) += '\n';
    }
    return text;
}

}  // namespace millrace::cli

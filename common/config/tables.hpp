#pragma once

#include <yaml-cpp/yaml.h>
#include <algorithm>
#include <array>

#include "common/config/config.hpp"

namespace millrace {

/// The keys whose value is a table: named entries, each with fields of its own.
inline constexpr std::array<std::string_view, 2> table_keys{"circuits", "limits"};

inline bool is_table(std::string_view key) { return std::count(table_keys.begin(), table_keys.end(), key) > 0; }

struct ConfigSource {
    /// The file's name for messages, and the folder that its relative paths start from.
    std::string name, folder;
};

/// Reads the table into `config`, and returns it as one line of YAML in which every path is absolute.
std::string read_table(std::string_view key, const YAML::Node& table, const ConfigSource& source, Config& config);

}  // namespace millrace

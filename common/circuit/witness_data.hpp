#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace millrace {

/// circom's generator keeps its constants in PROGRAM.dat. Empty if the witness program has no such file.
inline std::optional<std::string> witness_data_path(const std::string& program) {
    std::error_code absent;
    const std::string path = program + ".dat";
    return std::filesystem::file_size(path, absent) > 0 && !absent ? std::optional(path) : std::nullopt;
}

}  // namespace millrace

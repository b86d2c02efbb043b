#pragma once

#include <filesystem>
#include <string>

namespace millrace {

/// Ends a message about a path that a cluster's process cannot see, if the service's sandbox may be why. Otherwise
/// empty.
inline std::string_view sandbox_hint(const std::string& path) {
    const bool is_temporary = path.starts_with("/tmp/") || path.starts_with("/var/tmp/");
    std::error_code ignored;
    return is_temporary && !std::filesystem::exists(path, ignored)
               ? ". Under systemd, the cluster's sandbox has a /tmp and a /var/tmp of its own, so keep its files "
                 "elsewhere"
               : "";
}

}  // namespace millrace

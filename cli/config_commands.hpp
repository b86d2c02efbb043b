#pragma once

#include <string>

namespace millrace::cli {

/// `millrace config check` and `millrace config reload`. Each returns 0, or throws.
/// The first needs no cluster, and an empty `path` means MILLRACE_CONFIG.
int run_config_check(const std::string& path, bool json);
int run_config_reload(bool json);

}  // namespace millrace::cli

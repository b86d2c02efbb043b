#pragma once

#include "common/config/config.hpp"
#include "common/http_settings/listen_address.hpp"
#include "common/http_settings/tokens.hpp"

namespace millrace::http {

/// What the server takes from a configuration and the tokens file that it names.
struct Settings {
    ListenAddress listen;
    /// Empty if there is no tokens file. A file with no tokens in it admits nobody.
    std::optional<std::vector<Token>> tokens;
    std::uint64_t max_upload_bytes = 0;
    unsigned max_connections = 0, timeout_s = 0;
    /// If there are no tokens, these groups' members are admitted, as are root and the cluster's user.
    std::vector<gid_t> groups;
    std::optional<gid_t> admin_group;
};

/// Throws `Fault::input` for a bad address, a bad tokens file, or an address off loopback with no tokens file.
Settings load_settings(const Config& config);

/// Throws as `load_settings` would, unless the configuration has no server.
void check_config(const Config& config);

}  // namespace millrace::http

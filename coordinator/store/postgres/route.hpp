#pragma once

#include <string>

namespace millrace::store::postgres {

/// Where a URL leads, once libpq has added its service file and its environment variables. If it lists several servers,
/// any one of them counts.
struct Route {
    bool uses_tcp = false;
    /// Whether the server is remote and no sslmode was chosen, so that Millrace uses `verify-full`.
    bool verifies_by_default = false;
};

/// Does not connect. A URL that libpq refuses gives an empty route, and connecting to it gives the reason.
Route route_of(const std::string& url);

}  // namespace millrace::store::postgres

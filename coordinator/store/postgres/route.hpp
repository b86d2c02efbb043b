#pragma once

#include <string>

namespace millrace::store::postgres {

/// Where a URL leads, once libpq has added its service file and its environment variables. If it lists several servers,
/// any one of them counts.
struct Route {
    bool uses_tcp = false;
    /// Whether it leads to another host and nobody has chosen an sslmode, so that ours is `verify-full`.
    bool verifies_by_default = false;
};

/// It makes no connection. A URL that libpq refuses leads nowhere, and connecting to it gives the reason.
Route route_of(const std::string& url);

}  // namespace millrace::store::postgres

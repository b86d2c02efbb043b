#pragma once

#include "common/http_settings/settings.hpp"
#include "coordinator/http/parsers/message.hpp"

namespace millrace::http {

enum class Audience : std::uint8_t { anyone, users, monitors };

/// Whose jobs the request is about. With no tokens file, everyone is one user, and may monitor; but then a request that
/// came through a proxy, or from another site's page in a browser, is rejected.
protocol::UserId admit(const Request& request, const Settings& settings, Audience audience);

}  // namespace millrace::http

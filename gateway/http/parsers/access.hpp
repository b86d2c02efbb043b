#pragma once

#include "common/http_settings/settings.hpp"
#include "gateway/http/parsers/message.hpp"

namespace millrace::http {

enum class Audience : std::uint8_t { anyone, users, monitors };

/// Returns the user that the request acts for. With no tokens file that is `peer`, the local user at the other end, who
/// must be allowed to use the commands; requests through a proxy, or from another site's page in a browser, are then
/// rejected.
protocol::UserId admit(const Request& request, std::optional<uid_t> peer, const Settings& settings, Audience audience);

}  // namespace millrace::http

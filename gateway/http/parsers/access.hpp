#pragma once

#include "common/http_settings/settings.hpp"
#include "gateway/http/parsers/message.hpp"

namespace millrace::http {

enum class Audience : std::uint8_t { anyone, users, monitors };

/// Whose jobs the request is about. With no tokens file that is the `peer`, the user at the connection's other end, who
/// must be one that may use the commands. A request that came through a proxy, or from another site's page in a
/// browser, is then rejected.
protocol::UserId admit(const Request& request, std::optional<uid_t> peer, const Settings& settings, Audience audience);

}  // namespace millrace::http

#include "gateway/http/parsers/access.hpp"

#include <unistd.h>

#include <algorithm>

#include "common/os/accounts.hpp"

namespace millrace::http {
namespace {

std::string host_without_port(const std::string& host) {
    return host.starts_with('[') ? host.substr(1, host.find(']') - 1) : host.substr(0, host.find(':'));
}

void check_is_local(const Request& request, Audience audience) {
    // A site can point its own name at loopback, and its pages may then read the answers.
    const std::string host = lower_case(request.header("host").value_or("localhost"));
    if (!is_loopback(host_without_port(host)) || request.header("forwarded") || request.header("x-forwarded-for")) {
        reject(code::forbidden,
               "with no http_tokens_file, the server answers only to localhost or a loopback address, and not through "
               "a proxy");
    }
    if (audience == Audience::anyone) return;
    // Any page can post a form here, and need not read the answer to do harm.
    const std::string_view site = request.header("sec-fetch-site").value_or("none");
    const auto origin = request.header("origin");
    if ((origin && lower_case(*origin) != "http://" + host) || (site != "none" && site != "same-origin"))
        reject(code::forbidden, "with no http_tokens_file, other sites' pages may not use this server");
}

uid_t admit_peer(std::optional<uid_t> peer, const Settings& settings) {
    if (!peer) reject(code::forbidden, "with no http_tokens_file, the client must be on this host and stay connected");
    const auto has_peer = [&](gid_t group) { return user_in_group(*peer, group); };
    if (*peer != 0 && *peer != ::geteuid() && std::none_of(settings.groups.begin(), settings.groups.end(), has_peer))
        reject(code::forbidden,
               "user {} may not use this cluster. Join its client_group, or have it use http_tokens_file", *peer);
    return *peer;
}

}  // namespace

protocol::UserId admit(const Request& request, std::optional<uid_t> peer, const Settings& settings, Audience audience) {
    if (!settings.tokens) check_is_local(request, audience);
    if (audience == Audience::anyone) return protocol::token_user;
    if (!settings.tokens) return admit_peer(peer, settings);

    constexpr std::string_view scheme = "bearer ";
    std::string_view secret = request.header("authorization").value_or("");
    if (lower_case(secret.substr(0, scheme.size())) != scheme)
        reject(code::unauthorized, "send a token, in the header `Authorization: Bearer SECRET`");
    secret.remove_prefix(std::min(secret.find_first_not_of(' ', scheme.size()), secret.size()));
    const Token* token = find_token(*settings.tokens, secret);
    if (token == nullptr) reject(code::unauthorized, "the token is not known");
    if (audience == Audience::monitors && !token->monitors)
        reject(code::forbidden, "this needs a token that has `monitor` after it in the tokens file");
    return token->user;
}

}  // namespace millrace::http

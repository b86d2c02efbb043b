#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace millrace::http {

struct ListenAddress {
    /// An IPv4 or IPv6 address, with no brackets.
    std::string host;
    std::uint16_t port = 0;

    [[nodiscard]] std::string text() const;
};

/// PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT. No name is looked up, so what is loopback cannot change later.
/// Anything else is a `Fault::input`.
ListenAddress parse_listen_address(std::string_view text);

/// Whether `host` is "localhost" or spells a loopback address.
bool is_loopback(const std::string& host);

}  // namespace millrace::http

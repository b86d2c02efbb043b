#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/os/descriptor.hpp"

namespace millrace::http {

struct ListenAddress {
    /// An IPv4 or IPv6 address, with no brackets.
    std::string host;
    std::uint16_t port = 0;

    [[nodiscard]] std::string text() const;
};

/// PORT, localhost:PORT, IPV4:PORT or [IPV6]:PORT. No name is looked up, so what is loopback cannot change later.
/// Anything else is a `Fault::input` that names the configuration's `key`.
ListenAddress parse_listen_address(std::string_view text, std::string_view key = "http_listen");

/// A non-blocking TCP socket. Throws if the port cannot be had.
Descriptor listen_on_port(const ListenAddress& address, std::string_view key);

/// Whether `host` is "localhost" or spells a loopback address.
bool is_loopback(const std::string& host);

}  // namespace millrace::http

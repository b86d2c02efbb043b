#include "common/grpc_settings/settings.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <sstream>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/os/unix_socket.hpp"

namespace millrace::rpc {

in6_addr as_ipv6(in_addr address) {
    in6_addr mapped{};
    mapped.s6_addr[10] = mapped.s6_addr[11] = 0xff;
    std::memcpy(&mapped.s6_addr[12], &address, sizeof(address));
    return mapped;
}

Network Network::parse(const std::string& text) {
    const std::size_t slash = text.find('/');
    const std::string host = text.substr(0, slash);
    Network network;
    in_addr v4{};
    const bool is_v4 = ::inet_pton(AF_INET, host.c_str(), &v4) == 1;
    if (is_v4) network.first = as_ipv6(v4);
    const unsigned address_bits = is_v4 ? 32 : 128;

    const std::string digits = slash == std::string::npos ? std::to_string(address_bits) : text.substr(slash + 1);
    unsigned bits = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), bits);
    if (error != std::errc{} || *end != '\0' || bits > address_bits ||
        (!is_v4 && ::inet_pton(AF_INET6, host.c_str(), &network.first) != 1)) {
        fail(Fault::input, "grpc_allow: \"{}\" is not an IP address or a network, such as 10.0.0.5 or 10.0.1.0/24",
             printable(text));
    }
    network.prefix_bits = 128 - address_bits + bits;
    return network;
}

bool Network::contains(const in6_addr& address) const {
    // A short IPv6 prefix, such as ::/0, must not admit the whole of IPv4.
    if (IN6_IS_ADDR_V4MAPPED(&address) && prefix_bits < 96) return false;
    for (unsigned bit = 0; bit < prefix_bits; ++bit) {
        if (((first.s6_addr[bit / 8] ^ address.s6_addr[bit / 8]) & 0x80U >> bit % 8) != 0) return false;
    }
    return true;
}

Settings load_settings(const Config& config) {
    constexpr std::string_view scheme = "unix://";
    const std::string& listen = config.grpc_listen;
    Settings settings;
    if (listen.starts_with("unix:") || listen.starts_with('/')) {
        if (!listen.starts_with("unix:///") || listen.size() > scheme.size() + max_socket_name_bytes) {
            fail(Fault::input,
                 "grpc_listen: \"{}\" is not unix:// and an absolute path of at most {} bytes, such as "
                 "unix:///run/millrace/cuzk.sock",
                 printable(listen), max_socket_name_bytes);
        }
        if (!config.grpc_allow.empty())
            fail(Fault::input, "grpc_allow is for TCP, but grpc_listen is a Unix socket. Use client_group instead");
        settings.socket_path = listen.substr(scheme.size());
        return settings;
    }
    settings.port = http::parse_listen_address(listen, "grpc_listen");
    std::string list = config.grpc_allow;
    std::replace(list.begin(), list.end(), ',', ' ');
    std::istringstream words(list);
    for (std::string word; words >> word;) settings.allowed.push_back(Network::parse(word));
    if (settings.allowed.empty()) {
        fail(Fault::input,
             "grpc_listen: callers over TCP have no credentials, so list their addresses in grpc_allow. Or use "
             "unix:///PATH");
    }
    return settings;
}

}  // namespace millrace::rpc

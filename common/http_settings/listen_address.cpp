#include "common/http_settings/listen_address.hpp"

#include <arpa/inet.h>

#include <charconv>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace::http {
namespace {

template <class Binary>
bool read_ip(int family, const std::string& host, Binary& binary) {
    return host.find('\0') == std::string::npos && ::inet_pton(family, host.c_str(), &binary) == 1;
}

}  // namespace

std::string ListenAddress::text() const {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

ListenAddress parse_listen_address(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const std::string_view port = colon == std::string_view::npos ? text : text.substr(colon + 1);
    ListenAddress address{std::string(colon == std::string_view::npos ? "localhost" : text.substr(0, colon))};
    if (address.host == "localhost") address.host = "127.0.0.1";
    const bool is_v6 = address.host.starts_with('[') && address.host.ends_with(']');
    if (is_v6) address.host = address.host.substr(1, address.host.size() - 2);

    in6_addr binary{};
    const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
    if (error != std::errc{} || end != port.end() || address.port == 0 ||
        !read_ip(is_v6 ? AF_INET6 : AF_INET, address.host, binary)) {
        fail(Fault::input,
             "http_listen: \"{}\" is not a port from 1 to 65535, or an IP address and a port, such as 127.0.0.1:8080 "
             "or [::1]:8080",
             printable(text));
    }
    return address;
}

bool is_loopback(const std::string& host) {
    in_addr v4{};
    in6_addr v6{};
    if (read_ip(AF_INET, host, v4)) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return host == "localhost" || (read_ip(AF_INET6, host, v6) && IN6_IS_ADDR_LOOPBACK(&v6));
}

}  // namespace millrace::http

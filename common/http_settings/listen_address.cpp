#include "common/http_settings/listen_address.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <charconv>
#include <memory>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"

namespace millrace::http {
namespace {

template <class Binary>
bool read_ip(int family, const std::string& host, Binary& binary) {
    return host.find('\0') == std::string::npos && ::inet_pton(family, host.c_str(), &binary) == 1;
}

void switch_on(const Descriptor& socket, int level, int option) {
    const int on = 1;
    ::setsockopt(socket.get(), level, option, &on, sizeof(on));
}

}  // namespace

std::string ListenAddress::text() const {
    return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port) : fmt::format("[{}]:{}", host, port);
}

ListenAddress parse_listen_address(std::string_view text, std::string_view key) {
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
             "{}: \"{}\" is not a port from 1 to 65535, or an IP address and a port, such as 127.0.0.1:8080 "
             "or [::1]:8080",
             key, printable(text));
    }
    return address;
}

Descriptor listen_on_port(const ListenAddress& address, std::string_view key) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (const int error = ::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found))
        fail(Fault::input, "{}: cannot listen on {}: {}", key, address.text(), ::gai_strerror(error));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, ::freeaddrinfo);

    Descriptor socket(::socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    if (socket) {
        switch_on(socket, SOL_SOCKET, SO_REUSEADDR);
        switch_on(socket, IPPROTO_TCP, TCP_NODELAY);  // Accepted sockets inherit it.
        if (::bind(socket.get(), found->ai_addr, found->ai_addrlen) == 0 && ::listen(socket.get(), SOMAXCONN) == 0)
            return socket;
    }
    fail_with_errno(Fault::input, "listen on", fmt::format("{} ({})", address.text(), key));
}

bool is_loopback(const std::string& host) {
    in_addr v4{};
    in6_addr v6{};
    if (read_ip(AF_INET, host, v4)) return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    return host == "localhost" || (read_ip(AF_INET6, host, v6) && IN6_IS_ADDR_LOOPBACK(&v6));
}

}  // namespace millrace::http

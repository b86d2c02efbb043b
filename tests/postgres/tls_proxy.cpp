#include "tests/postgres/tls_proxy.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <array>
#include <csignal>

namespace millrace::testing {
namespace {

/// Reads until the socket has been quiet for a moment. Empty at the end of the connection.
template <class Read>
std::string read_burst(const Descriptor& socket, Read read) {
    std::string burst;
    std::array<char, 1 << 16> bytes{};
    pollfd entry{socket.get(), POLLIN, 0};
    do {
        const ssize_t size = read(bytes.data(), bytes.size());
        if (size <= 0) break;
        burst.append(bytes.data(), size);
    } while (::poll(&entry, 1, 2) > 0);
    return burst;
}

}  // namespace

TlsProxy::TlsProxy(const PostgresServer& server) : server_(server), thread_([this] { serve(); }) {}

TlsProxy::~TlsProxy() { ::shutdown(listener_.socket.get(), SHUT_RDWR); }

std::string TlsProxy::url() const {
    return fmt::format("postgresql://millrace@127.0.0.1:{}/postgres?sslmode=require&gssencmode=disable",
                       listener_.port);
}

void TlsProxy::serve() {
    // OpenSSL writes without MSG_NOSIGNAL.
    sigset_t broken_pipe;
    sigemptyset(&broken_pipe);
    sigaddset(&broken_pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &broken_pipe, nullptr);

    const Descriptor host(::accept4(listener_.socket.get(), nullptr, nullptr, SOCK_CLOEXEC));
    const int on = 1;
    ::setsockopt(host.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
    std::array<char, 8> request_for_tls{};
    if (::recv(host.get(), request_for_tls.data(), request_for_tls.size(), MSG_WAITALL) <= 0) return;
    ::send(host.get(), "S", 1, 0);

    const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
    SSL_CTX_use_certificate_file(context.get(), server_.certificate().c_str(), SSL_FILETYPE_PEM);
    SSL_CTX_use_PrivateKey_file(context.get(), server_.private_key().c_str(), SSL_FILETYPE_PEM);
    const std::unique_ptr<SSL, decltype(&SSL_free)> tls(SSL_new(context.get()), SSL_free);
    SSL_set_fd(tls.get(), host.get());
    if (SSL_accept(tls.get()) != 1) return;

    const Descriptor server(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_un address{.sun_family = AF_UNIX};
    server_.socket_path().string().copy(address.sun_path, sizeof(address.sun_path) - 1);
    if (::connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0) return;

    const auto from_host = [&](char* bytes, std::size_t size) { return SSL_read(tls.get(), bytes, size); };
    const auto from_server = [&](char* bytes, std::size_t size) { return ::recv(server.get(), bytes, size, 0); };
    for (bool has_passed = true; has_passed;) {
        std::array<pollfd, 2> entries{{{host.get(), POLLIN, 0}, {server.get(), POLLIN, 0}}};
        if (::poll(entries.data(), entries.size(), -1) <= 0) continue;
        const bool is_outward = entries[0].revents != 0;
        const std::string burst = is_outward ? read_burst(host, from_host) : read_burst(server, from_server);
        if (burst.empty()) return;
        if (burst.size() > 8 << 10) std::this_thread::sleep_for(delay_.exchange({}));
        has_passed = is_outward ? write_fully(server.get(), std::as_bytes(std::span(burst)))
                                : SSL_write(tls.get(), burst.data(), burst.size()) > 0;
    }
}

}  // namespace millrace::testing

#include "tests/postgres/relay.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <array>

namespace millrace::testing {
namespace {

Descriptor new_socket() { return Descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

/// `call` is bind or connect.
template <class Call>
bool reach(Call call, const Descriptor& socket, const std::filesystem::path& path) {
    sockaddr_un address{.sun_family = AF_UNIX};
    path.string().copy(address.sun_path, sizeof(address.sun_path) - 1);
    return call(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

}  // namespace

Relay::Relay(const PostgresServer& server)
    : server_path_(server.socket_path()), port_(server.port()), listener_(new_socket()) {
    if (!reach(::bind, listener_, folder_ / server_path_.filename()) || ::listen(listener_.get(), SOMAXCONN) != 0)
        fail_with_errno(Fault::system, "listen in", folder_.path().string());
    acceptor_ = std::jthread([this] { accept_links(); });
}

Relay::~Relay() {
    ::shutdown(listener_.get(), SHUT_RDWR);
    acceptor_.join();
    for (const Link& link : links_) {
        ::shutdown(link.host.get(), SHUT_RDWR);
        ::shutdown(link.server.get(), SHUT_RDWR);
    }
    set_cut(false);
}

void Relay::set_cut(bool is_cut) {
    const std::lock_guard lock(mutex_);
    is_cut_ = is_cut;
    changed_.notify_all();
}

void Relay::accept_links() {
    while (Descriptor host{::accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        Descriptor server = new_socket();
        if (!reach(::connect, server, server_path_)) continue;
        Link& link = links_.emplace_back(Link{std::move(host), std::move(server)});
        link.outward = std::jthread([this, &link] { pass(link.host, link.server); });
        link.inward = std::jthread([this, &link] { pass(link.server, link.host); });
    }
}

void Relay::pass(const Descriptor& from, const Descriptor& to) {
    for (std::array<char, 1 << 14> bytes{};;) {
        const ssize_t size = ::recv(from.get(), bytes.data(), bytes.size(), 0);
        std::unique_lock lock(mutex_);
        changed_.wait(lock, [this] { return !is_cut_; });
        lock.unlock();
        if (size <= 0 || ::send(to.get(), bytes.data(), size, MSG_NOSIGNAL) != size) break;
        if (const unsigned rate = bytes_per_ms_) std::this_thread::sleep_for(std::chrono::milliseconds(size / rate));
    }
    ::shutdown(to.get(), SHUT_RDWR);
}

}  // namespace millrace::testing

#include "common/os/unix_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "common/base/check.hpp"
#include "common/base/printable.hpp"

namespace millrace {
namespace {

struct SocketAddress {
    explicit SocketAddress(const std::string& name) : size(offsetof(sockaddr_un, sun_path) + name.size()) {
        MILLRACE_CHECK(!name.empty() && name.size() <= max_socket_name_bytes);
        name.copy(address.sun_path, name.size());
        if (name.front() == '@') address.sun_path[0] = '\0';
    }

    [[nodiscard]] const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t size;
};

Descriptor open_socket(int flags) {
    Descriptor socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0));
    if (!socket) fail_with_errno(Fault::system, "create", "a socket");
    return socket;
}

Transfer outcome(ssize_t count, std::string_view action) {
    if (count > 0) return {static_cast<std::size_t>(count), false};
    if (count == 0 || errno == EPIPE || errno == ECONNRESET) return {0, true};
    if (errno != EAGAIN && errno != EINTR) fail_with_errno(Fault::system, action, "a socket");
    return {};
}

ucred credentials_of(const Descriptor& socket) {
    ucred credentials{};
    socklen_t size = sizeof(credentials);
    if (::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &credentials, &size) != 0) {
        fail_with_errno(Fault::system, "identify", "a socket's peer");
    }
    return credentials;
}

struct ControlBuffer {
    alignas(cmsghdr) char bytes[CMSG_SPACE(max_descriptors_per_write * sizeof(int))];
};

}  // namespace

Descriptor listen_on(const std::string& name) {
    Descriptor socket = open_socket(SOCK_NONBLOCK);
    const SocketAddress address(name);
    if (::bind(socket.get(), address.get(), address.size) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
        fail_with_errno(Fault::system, "listen on", printable(name));
    }
    return socket;
}

Descriptor connect_to(const std::string& name) {
    // Blocking at first, so that a full backlog means a wait and not a failure.
    Descriptor socket = open_socket(0);
    const SocketAddress address(name);
    while (::connect(socket.get(), address.get(), address.size) != 0) {
        if (errno == ENOENT || errno == ECONNREFUSED || errno == ENOTDIR) return {};
        if (errno != EINTR) fail_with_errno(Fault::system, "connect to", printable(name));
    }
    if (::fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0) fail_with_errno(Fault::system, "set up", "a socket");
    return socket;
}

Descriptor accept_from(const Descriptor& listener) {
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (!socket && errno != EAGAIN && errno != EINTR && errno != ECONNABORTED) {
        fail_with_errno(Fault::system, "accept", "a connection");
    }
    return socket;
}

Peer peer_of(const Descriptor& socket) {
    const ucred credentials = credentials_of(socket);
    return {credentials.pid, credentials.uid};
}

bool peer_in_group(const Descriptor& socket, gid_t group) {
    if (credentials_of(socket).gid == group) return true;
    std::vector<gid_t> groups;
    // A call with too little room says how much is needed.
    for (socklen_t size = 0; ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0;) {
        if (errno != ERANGE) return false;
        groups.resize(size / sizeof(gid_t));
    }
    return std::find(groups.begin(), groups.end(), group) != groups.end();
}

Transfer send_some(const Descriptor& socket, std::span<const char> bytes, std::span<const int> descriptors) {
    MILLRACE_CHECK(!bytes.empty() && descriptors.size() <= max_descriptors_per_write);
    iovec data{const_cast<char*>(bytes.data()), bytes.size()};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    ControlBuffer control{};
    if (!descriptors.empty()) {
        message.msg_control = control.bytes;
        message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    }
    return outcome(::sendmsg(socket.get(), &message, MSG_NOSIGNAL), "write to");
}

Transfer receive_some(const Descriptor& socket, std::span<char> bytes, std::vector<Descriptor>& descriptors) {
    iovec data{bytes.data(), bytes.size()};
    ControlBuffer control;
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.bytes, .msg_controllen = sizeof(control)};
    const Transfer transfer = outcome(::recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC), "read from");
    if (transfer.bytes == 0) return transfer;

    for (cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr; header = CMSG_NXTHDR(&message, header)) {
        if (header->cmsg_level != SOL_SOCKET || header->cmsg_type != SCM_RIGHTS) continue;
        for (std::size_t offset = 0; CMSG_LEN(offset) < header->cmsg_len; offset += sizeof(int)) {
            int number = -1;
            std::memcpy(&number, CMSG_DATA(header) + offset, sizeof(number));
            descriptors.emplace_back(number);
        }
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) {
        fail(Fault::system, "the cluster has too many open files. Raise its limit (ulimit -Hn)");
    }
    return transfer;
}

}  // namespace millrace

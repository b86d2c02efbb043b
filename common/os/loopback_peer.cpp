#include "common/os/loopback_peer.hpp"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <cstring>

#include "common/base/error.hpp"
#include "common/os/descriptor.hpp"

namespace millrace {
namespace {

void copy_end(const sockaddr_storage& end, __be32* address, __be16& port) {
    if (end.ss_family == AF_INET) {
        const auto& v4 = reinterpret_cast<const sockaddr_in&>(end);
        std::memcpy(address, &v4.sin_addr, sizeof(v4.sin_addr));
        port = v4.sin_port;
    } else {
        const auto& v6 = reinterpret_cast<const sockaddr_in6&>(end);
        std::memcpy(address, &v6.sin6_addr, sizeof(v6.sin6_addr));
        port = v6.sin6_port;
    }
}

}  // namespace

std::optional<uid_t> loopback_peer(int socket) {
    sockaddr_storage ours{}, theirs{};
    socklen_t our_size = sizeof(ours), their_size = sizeof(theirs);
    if (::getsockname(socket, reinterpret_cast<sockaddr*>(&ours), &our_size) != 0 ||
        ::getpeername(socket, reinterpret_cast<sockaddr*>(&theirs), &their_size) != 0)
        return std::nullopt;

    struct {
        nlmsghdr header;
        inet_diag_req_v2 body;
    } question{{.nlmsg_len = sizeof(question), .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST},
               {.sdiag_family = static_cast<__u8>(ours.ss_family), .sdiag_protocol = IPPROTO_TCP, .idiag_states = ~0U}};
    inet_diag_sockid& id = question.body.id;
    copy_end(theirs, id.idiag_src, id.idiag_sport);
    copy_end(ours, id.idiag_dst, id.idiag_dport);
    // This finds a socket that is bound to that device, as well as one that is bound to none.
    id.idiag_if = ::if_nametoindex("lo");
    id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

    struct {
        nlmsghdr header;
        inet_diag_msg body;
    } answer{};
    const Descriptor kernel(::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
    if (!kernel || ::send(kernel.get(), &question, sizeof(question), 0) < 0 ||
        ::recv(kernel.get(), &answer, sizeof(answer), 0) < 0)
        fail_with_errno(Fault::system, "ask the kernel for", "the user at the other end of a connection");
    // What remains of a closed socket has no inode, and passes for root's. Without even that, the kernel gives
    // whichever socket listens on the port.
    const bool is_theirs = answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.body.idiag_inode != 0 &&
                           answer.body.id.idiag_dport == id.idiag_dport;
    return is_theirs ? std::optional(answer.body.idiag_uid) : std::nullopt;
}

}  // namespace millrace

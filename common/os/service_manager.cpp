#include "common/os/service_manager.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <cstring>
#include <sstream>

namespace millrace {
namespace {

constexpr int first_stored_descriptor = 3;

std::string_view variable_text(const char* name) {
    const char* value = std::getenv(name);
    return value != nullptr ? value : "";
}

/// 0 if it is not set, or no number.
std::int64_t variable_number(const char* name) {
    const std::string_view text = variable_text(name);
    std::int64_t number = 0;
    std::from_chars(text.data(), text.data() + text.size(), number);
    return number;
}

void send_state(const std::string& state, int descriptor) {
    const std::string_view name = variable_text("NOTIFY_SOCKET");
    sockaddr_un address{.sun_family = AF_UNIX};
    if (name.empty() || name.size() >= sizeof(address.sun_path)) return;
    name.copy(address.sun_path, name.size());
    if (name.front() == '@') address.sun_path[0] = '\0';

    iovec data{const_cast<char*>(state.data()), state.size()};
    msghdr message{.msg_name = &address,
                   .msg_namelen = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size()),
                   .msg_iov = &data,
                   .msg_iovlen = 1};
    alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))]{};
    if (descriptor >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof(control);
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(sizeof(int));
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), &descriptor, sizeof(int));
    }
    const Descriptor socket(::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const timeval patience{.tv_sec = 1};
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    while (::sendmsg(socket.get(), &message, MSG_NOSIGNAL) < 0 && errno == EINTR) {
    }
}

}  // namespace

void notify_service_manager(const std::string& state) { send_state(state, -1); }

std::optional<std::chrono::milliseconds> watchdog_period() {
    const std::chrono::milliseconds period{variable_number("WATCHDOG_USEC") / 1000};
    const std::int64_t watched = variable_number("WATCHDOG_PID");
    if (period.count() <= 0 || (watched != 0 && watched != ::getpid())) return std::nullopt;
    return period;
}

void store_descriptor(const std::string& name, const Descriptor& descriptor) {
    send_state("FDSTOREREMOVE=1\nFDNAME=" + name, -1);
    send_state("FDSTORE=1\nFDNAME=" + name, descriptor.get());
}

std::map<std::string, Descriptor> take_stored_descriptors() {
    const std::int64_t count = variable_number("LISTEN_PID") == ::getpid() ? variable_number("LISTEN_FDS") : 0;
    std::istringstream names{std::string(variable_text("LISTEN_FDNAMES"))};
    std::map<std::string, Descriptor> stored;
    std::string name;
    for (int index = 0; index < count && std::getline(names, name, ':'); ++index) {
        const int number = first_stored_descriptor + index;
        if (::fcntl(number, F_SETFD, FD_CLOEXEC) == 0) stored[name] = Descriptor(number);
    }
    for (const char* variable : {"LISTEN_PID", "LISTEN_FDS", "LISTEN_FDNAMES"}) ::unsetenv(variable);
    return stored;
}

bool is_service_variable(std::string_view entry) {
    const std::string_view name = entry.substr(0, entry.find('='));
    return name == "NOTIFY_SOCKET" || name == "WATCHDOG_USEC" || name == "WATCHDOG_PID";
}

}  // namespace millrace

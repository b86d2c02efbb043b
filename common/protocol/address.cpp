#include "common/protocol/address.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/printable.hpp"
#include "common/os/accounts.hpp"
#include "common/os/random_bytes.hpp"
#include "common/os/service_manager.hpp"
#include "common/os/unix_socket.hpp"

namespace millrace::protocol {
namespace {

namespace fs = std::filesystem;

/// Must match the units in deploy/systemd.
constexpr const char* system_folder = "/var/lib/millrace";
constexpr const char* stored_lock_name = "lock";

const char* file_name(SocketKind kind) {
    return kind == SocketKind::requests ? "requests.sock" : kind == SocketKind::orders ? "orders.sock" : "reload.sock";
}

fs::path path_from(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
}

fs::path default_folder() {
    const fs::path state = path_from("XDG_STATE_HOME"), home = path_from("HOME");
    if (state.empty() && home.empty()) return {};
    return (state.empty() ? home / ".local/state" : state) / "millrace";
}

/// 0 if this user may connect to the cluster's socket, or else errno.
int socket_access(const fs::path& folder) {
    const fs::path path = Address(folder).socket_folder() / file_name(SocketKind::requests);
    return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0 ? 0 : errno;
}

Descriptor claim_socket_folder(const Address& address) {
    const fs::path path = address.socket_folder();
    const std::string name = printable(path.string());
    if (std::error_code error; !fs::create_directories(path.parent_path(), error) && error) {
        fail(Fault::input, "cannot create {}: {}. Set MILLRACE_DIR to a folder that you may write",
             printable(address.text()), error.message());
    }
    if (::mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) fail_with_errno(Fault::input, "create", name);

    Descriptor folder(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!folder || ::fstat(folder.get(), &status) != 0) fail_with_errno(Fault::input, "open", name);
    if (status.st_uid != ::geteuid())
        fail(Fault::input, "{} belongs to another user. Choose another MILLRACE_DIR", name);
    if (::flock(folder.get(), LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK) fail_with_errno(Fault::system, "lock", name);
        fail(Fault::job, "a cluster is already running in {}. Stop it, or choose another MILLRACE_DIR",
             printable(address.text()));
    }
    if (::fchmod(folder.get(), S_IRWXU) != 0) fail_with_errno(Fault::system, "protect", name);
    return folder;
}

}  // namespace

Address Address::to_serve() {
    fs::path folder = path_from("MILLRACE_DIR");
    if (folder.empty()) folder = default_folder();
    if (folder.empty()) fail(Fault::input, "set MILLRACE_DIR to the cluster's folder");
    return Address(fs::absolute(folder).string());
}

Address Address::from_environment() {
    if (!path_from("MILLRACE_DIR").empty()) return to_serve();
    const fs::path own = default_folder();
    const bool has_own = !own.empty() && socket_access(own) == 0;
    return !has_own && socket_access(system_folder) == 0 ? Address(system_folder) : to_serve();
}

Address Address::of_system() { return Address(system_folder); }

Address Address::make_private() { return Address("@millrace-" + random_token()); }

SocketName Address::socket_name(SocketKind kind) const {
    if (is_private()) return {fmt::format("{}/{}", text_, file_name(kind)), {}};
    const fs::path parent = kind == SocketKind::gateway ? gateway_folder() : socket_folder();
    std::string path = parent / file_name(kind);
    if (path.size() <= max_socket_name_bytes) return {std::move(path), {}};

    Descriptor folder(::open(parent.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder && errno != ENOENT) fail_with_errno(Fault::system, "open", printable(parent.string()));
    // Without the folder this names nothing, just as the long path does.
    path = fmt::format("/proc/self/fd/{}/{}", folder.get(), file_name(kind));
    return {std::move(path), std::move(folder)};
}

std::string Address::why_unreachable() const {
    if (is_private()) return "the private cluster has ended; the host may be out of memory";
    if (text_ == system_folder) {
        return fmt::format("no cluster is running in {}. Start it with `systemctl start millrace.target`", text_);
    }
    const bool is_shut_out = path_from("MILLRACE_DIR").empty() && socket_access(system_folder) == EACCES;
    return fmt::format("no cluster is running in {}. Start one with `millrace up`, or set MILLRACE_DIR{}",
                       printable(text_), is_shut_out ? ". To use the system's, join its client_group" : "");
}

Descriptor Address::connect() const {
    Descriptor socket = try_connect();
    if (!socket) throw Error(Fault::job, why_unreachable());
    return socket;
}

Descriptor Address::try_connect() const {
    if (!is_private() && socket_access(text_) == EACCES) {
        fail(Fault::job, "you may not use the cluster in {}. Join its client_group, then log in again",
             printable(text_));
    }
    Descriptor socket = connect_to(socket_name(SocketKind::requests).name);
    if (!socket) return socket;
    // A witness must not go to whichever user got to the folder first. Root may look after anyone's cluster.
    const uid_t theirs = peer_of(socket).uid, ours = ::geteuid();
    if (theirs != ours && theirs != 0 && ours != 0 && !is_reserved_for(socket_folder(), theirs)) {
        fail(Fault::job,
             "the cluster in {} belongs to another user (uid {}), and others may write to a folder on the way there. "
             "A shared cluster needs a folder that root has given to its user",
             printable(text_), theirs);
    }
    return socket;
}

Listeners::Listeners(const Address& address, const std::vector<gid_t>& groups,
                     std::map<std::string, Descriptor> stored) {
    if (!adopt(address, std::move(stored))) {
        if (!address.is_private()) folder_ = claim_socket_folder(address);
        remove_socket_files();
        orders_ = listen_on(address.socket_name(SocketKind::orders).name);
        requests_ = listen_on(address.socket_name(SocketKind::requests).name);
    }
    if (groups.empty()) {
        if (folder_ && ::fchmod(folder_.get(), S_IRWXU) != 0) fail_with_errno(Fault::system, "protect", "the sockets");
        return;
    }
    // The folder is shared last, once the sockets in it have their own permissions.
    const fs::path folder = address.socket_folder();
    share_with_groups(folder / file_name(SocketKind::orders), R_OK | W_OK, 0, {});
    share_with_groups(folder / file_name(SocketKind::requests), R_OK | W_OK, R_OK | W_OK, groups);
    share_with_groups(folder, R_OK | W_OK | X_OK, X_OK, groups);
}

bool Listeners::adopt(const Address& address, std::map<std::string, Descriptor> stored) {
    if (stored.empty()) return false;
    struct stat held {
    }, named{};
    if (::fstat(stored[stored_lock_name].get(), &held) != 0 || ::lstat(address.socket_folder().c_str(), &named) != 0 ||
        held.st_dev != named.st_dev || held.st_ino != named.st_ino) {
        return false;
    }
    // The manager's copy holds the lock, so this folder can be had in no other way.
    folder_ = std::move(stored[stored_lock_name]);
    const auto listener = [&](SocketKind kind) {
        Descriptor& socket = stored[file_name(kind)];
        const bool is_named = ::faccessat(folder_.get(), file_name(kind), F_OK, 0) == 0;
        if (is_named && socket && ::fcntl(socket.get(), F_SETFL, O_NONBLOCK) == 0) return std::move(socket);
        ::unlinkat(folder_.get(), file_name(kind), 0);
        return listen_on(address.socket_name(kind).name);
    };
    orders_ = listener(SocketKind::orders);
    requests_ = listener(SocketKind::requests);
    return true;
}

Descriptor Listeners::requests_among(const std::map<std::string, Descriptor>& stored) {
    const auto found = stored.find(file_name(SocketKind::requests));
    return found != stored.end() ? found->second.duplicate() : Descriptor();
}

void Listeners::store() const {
    store_descriptor(stored_lock_name, folder_);
    store_descriptor(file_name(SocketKind::orders), orders_);
    store_descriptor(file_name(SocketKind::requests), requests_);
}

Listeners::~Listeners() { remove_socket_files(); }

void Listeners::remove_socket_files() const {
    if (!folder_) return;
    for (const SocketKind kind : {SocketKind::requests, SocketKind::orders})
        ::unlinkat(folder_.get(), file_name(kind), 0);
}

}  // namespace millrace::protocol

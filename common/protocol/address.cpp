#include "common/protocol/address.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/printable.hpp"
#include "common/os/random_bytes.hpp"
#include "common/os/unix_socket.hpp"

namespace millrace::protocol {
namespace {

namespace fs = std::filesystem;

const char* file_name(SocketKind kind) { return kind == SocketKind::requests ? "requests.sock" : "orders.sock"; }

fs::path path_from(const char* variable) {
    const char* value = std::getenv(variable);
    return value != nullptr ? value : "";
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

Address Address::from_environment() {
    fs::path folder = path_from("MILLRACE_DIR");
    if (folder.empty()) {
        const fs::path state = path_from("XDG_STATE_HOME"), home = path_from("HOME");
        if (state.empty() && home.empty()) fail(Fault::input, "set MILLRACE_DIR to the cluster's folder");
        folder = (state.empty() ? home / ".local/state" : state) / "millrace";
    }
    return Address(fs::absolute(folder).string());
}

Address Address::make_private() { return Address("@millrace-" + random_token()); }

SocketName Address::socket_name(SocketKind kind) const {
    if (is_private()) return {fmt::format("{}/{}", text_, file_name(kind)), {}};
    std::string path = socket_folder() / file_name(kind);
    if (path.size() <= max_socket_name_bytes) return {std::move(path), {}};

    Descriptor folder(::open(socket_folder().c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
    if (!folder && errno != ENOENT) fail_with_errno(Fault::system, "open", printable(socket_folder().string()));
    // Without the folder this names nothing, just as the long path does.
    path = fmt::format("/proc/self/fd/{}/{}", folder.get(), file_name(kind));
    return {std::move(path), std::move(folder)};
}

std::string Address::why_unreachable() const {
    if (is_private()) return "the private cluster has ended; the host may be out of memory";
    return fmt::format("no cluster is running in {}. Start one with `millrace up`, or set MILLRACE_DIR",
                       printable(text_));
}

Descriptor Address::connect() const {
    Descriptor socket = try_connect();
    if (!socket) throw Error(Fault::job, why_unreachable());
    return socket;
}

Descriptor Address::try_connect() const {
    Descriptor socket = connect_to(socket_name(SocketKind::requests).name);
    if (!socket) return socket;
    // A witness must not go to whichever user got to the folder first. Root may look after anyone's cluster.
    const uid_t theirs = peer_of(socket).uid, ours = ::geteuid();
    if (theirs != ours && theirs != 0 && ours != 0) {
        fail(Fault::job, "the cluster in {} belongs to another user (uid {})", printable(text_), theirs);
    }
    return socket;
}

Listeners::Listeners(const Address& address) {
    if (!address.is_private()) folder_ = claim_socket_folder(address);
    remove_socket_files();
    orders_ = listen_on(address.socket_name(SocketKind::orders).name);
    requests_ = listen_on(address.socket_name(SocketKind::requests).name);
}

Listeners::~Listeners() { remove_socket_files(); }

void Listeners::remove_socket_files() const {
    if (!folder_) return;
    for (const SocketKind kind : {SocketKind::requests, SocketKind::orders})
        ::unlinkat(folder_.get(), file_name(kind), 0);
}

}  // namespace millrace::protocol

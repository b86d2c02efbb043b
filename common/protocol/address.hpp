#pragma once

#include <sys/types.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "common/os/descriptor.hpp"

namespace millrace::protocol {

enum class SocketKind : std::uint8_t {
    requests,  ///< The coordinator's Unix socket.
    orders,    ///< Its ZeroMQ socket.
    gateway,   ///< Where the gateway takes a new configuration.
};

/// A name that fits `sockaddr_un`, good in this process while the object lasts.
struct SocketName {
    std::string name;
    /// A path that is too long is reached through its open folder.
    Descriptor folder;
};

/// Where a cluster is: a folder, or for a private cluster a name in the abstract namespace.
class Address {
public:
    /// Rebuilds an address from its `text()`.
    explicit Address(std::string text) : text_(std::move(text)) {}

    /// Where a new cluster goes: MILLRACE_DIR, or else millrace/ in the user's XDG state folder.
    static Address to_serve();
    /// Where a client looks: `to_serve()`, unless MILLRACE_DIR is unset and the user has no cluster. It is then the
    /// system's service, if the user may connect to that.
    static Address from_environment();
    /// Where the packaged service runs, whether or not it is installed.
    static Address of_system();
    /// A new address that nobody can guess, and that leaves no file.
    static Address make_private();

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] bool is_private() const { return text_.starts_with('@'); }

    /// The subfolder that only the cluster's user may enter.
    [[nodiscard]] std::filesystem::path socket_folder() const { return std::filesystem::path(text_) / "run"; }
    /// Holds the gateway's socket and uploads. The gateway needs no other part of the cluster's folder.
    [[nodiscard]] std::filesystem::path gateway_folder() const { return std::filesystem::path(text_) / "gateway"; }
    [[nodiscard]] SocketName socket_name(SocketKind kind) const;

    /// Connects to the coordinator. Throws if none listens, if this user may not, or if another user could have
    /// put it there by taking the folder first.
    [[nodiscard]] Descriptor connect() const;
    /// Like `connect`, but returns an empty descriptor if no coordinator listens.
    [[nodiscard]] Descriptor try_connect() const;
    /// The message for the user when no coordinator listens.
    [[nodiscard]] std::string why_unreachable() const;

private:
    std::string text_;
};

/// How libmillrace has `millrace up` run a private cluster for it: this variable holds the address, and standard input
/// is a socket. `up` sends `hosted_ready` or its error there, and ends when the other end closes.
inline constexpr const char* hosted_address_variable = "MILLRACE_HOSTED_ADDRESS";
inline constexpr std::string_view hosted_ready = "ready";

/// A cluster's listening sockets. They exist before any of its processes and outlast each, so that whoever connects
/// early just waits in the backlog.
class Listeners {
public:
    /// Creates the folders. Throws if a cluster already runs there. Members of `groups` may connect to `requests`.
    /// Sockets that an earlier run saved with `store` are reused, backlog included, if they are still in place.
    explicit Listeners(const Address& address, const std::vector<gid_t>& groups = {},
                       std::map<std::string, Descriptor> stored = {});
    Listeners(const Listeners&) = delete;
    Listeners& operator=(const Listeners&) = delete;
    ~Listeners();

    [[nodiscard]] const Descriptor& requests() const { return requests_; }
    [[nodiscard]] const Descriptor& orders() const { return orders_; }
    /// No other cluster starts in the folder while a copy of this is open.
    [[nodiscard]] const Descriptor& lock() const { return folder_; }

    /// Has the service manager hold both sockets and the lock while the coordinator restarts.
    void store() const;
    /// A copy of the socket for requests, if it is among those that the service manager has given back.
    static Descriptor requests_among(const std::map<std::string, Descriptor>& stored);

private:
    bool adopt(const Address& address, std::map<std::string, Descriptor> stored);
    void remove_socket_files() const;

    /// The socket folder, locked. Empty for a private cluster.
    Descriptor folder_;
    Descriptor requests_, orders_;
};

}  // namespace millrace::protocol

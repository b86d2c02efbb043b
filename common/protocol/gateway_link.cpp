#include "common/protocol/gateway_link.hpp"

#include <poll.h>
#include <unistd.h>

#include "common/os/unix_socket.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "common/protocol/codec.hpp"

namespace millrace::protocol {
namespace {

constexpr int reload_patience_ms = 5000;

bool has_event(const Descriptor& socket, short event, int timeout_ms) {
    pollfd entry{socket.get(), event, 0};
    return ::poll(&entry, 1, timeout_ms) > 0;
}

std::optional<Frame> receive_in_time(Channel& channel) {
    while (!channel.closed() && has_event(channel.socket(), POLLIN, reload_patience_ms)) {
        if (auto frame = channel.try_receive()) return frame;
    }
    return std::nullopt;
}

Descriptor connect_to_gateway(const Address& address) {
    return connect_to(address.socket_name(SocketKind::gateway).name);
}

}  // namespace

bool gateway_listens(const Address& address) { return bool(connect_to_gateway(address)); }

bool reload_gateway(const Address& address, const std::string& config_yaml) {
    Channel channel(connect_to_gateway(address));
    if (!channel.socket()) return false;
    channel.queue(config_yaml);
    channel.flush();
    const auto answer = receive_in_time(channel);
    if (!answer && channel.closed()) return false;
    if (!answer) fail(Fault::system, "the gateway does not answer. Restart millrace-gateway, and reload again");
    const auto reply = decode<Reply>(answer->bytes);
    if (const auto* failure = std::get_if<Failure>(&reply)) failure->raise();
    return true;
}

ReloadListener::ReloadListener(const Address& address) {
    const SocketName socket = address.socket_name(SocketKind::gateway);
    ::unlink(socket.name.c_str());
    listener_ = listen_on(socket.name);
}

void ReloadListener::serve_one(const std::function<void(const std::string&)>& apply) const {
    if (!has_event(listener_, POLLIN, 1000)) return;
    Channel channel(accept_from(listener_));
    const auto request = channel.socket() ? receive_in_time(channel) : std::nullopt;
    // A coordinator that has hung up has told its client that nothing changed.
    if (!request || has_event(channel.socket(), POLLRDHUP, 0)) return;
    Reply reply = Done{};
    try {
        apply(request->bytes);
    } catch (const Error&) {
        reply = Failure::current("reloading the gateway");
    }
    channel.send(encode(reply));
}

}  // namespace millrace::protocol

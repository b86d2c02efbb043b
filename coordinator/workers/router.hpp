#pragma once

#include <string>

#include "common/os/descriptor.hpp"
#include "coordinator/event_loop.hpp"

namespace millrace::coordinator {

/// The coordinator's ZeroMQ socket, on the event loop. Only processes of this user can connect to it.
class Router {
public:
    using Handler = std::function<void(const std::string& identity, std::string_view bytes)>;

    /// Takes over a socket that is already listening.
    Router(EventLoop& loop, Descriptor listener, Handler on_message);
    Router(const Router&) = delete;
    Router& operator=(const Router&) = delete;
    ~Router();

    /// Never waits and never drops a message silently. False if no such peer is connected.
    [[nodiscard]] bool send(const std::string& identity, std::string_view bytes);

private:
    struct Socket;

    void await_input();
    void drain();

    EventLoop& loop_;
    Handler on_message_;
    std::unique_ptr<Socket> socket_;
    EventLoop::Watch watch_;
    bool drain_is_due_ = false;
};

}  // namespace millrace::coordinator

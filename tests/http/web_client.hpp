#pragma once

#include <arpa/inet.h>
#include <sys/socket.h>

#include "common/formats/json.hpp"
#include "tests/support/files.hpp"

namespace millrace::testing {

inline sockaddr_in loopback_at(std::uint16_t port) { return {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}}; }

/// A port that is kept from other tests, and that a server with SO_REUSEADDR can still listen on.
class ReservedPort {
public:
    ReservedPort() {
        const int on = 1;
        sockaddr_in address = loopback_at(0);
        socklen_t size = sizeof(address);
        if (::setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) != 0 ||
            ::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
            ::getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size) != 0)
            fail_with_errno(Fault::system, "reserve", "a port");
        number = ntohs(address.sin_port);
    }

    std::uint16_t number = 0;

private:
    Descriptor socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

struct WebReply {
    /// 0 if the server closed the connection instead.
    int status = 0;
    std::string head, body;

    /// The text of the JSON value at these names and indices.
    [[nodiscard]] std::string at(std::initializer_list<std::string> path) const {
        const Json root = read_json(file_with(body));
        const Json* value = &root;
        for (const std::string& step : path) {
            value = value->kind == Json::Kind::array ? &value->items.at(std::stoul(step)) : value->find(step);
            if (value == nullptr) return "no " + step + " in " + body;
        }
        return value->text;
    }

    /// Such as "404 no_such_job".
    [[nodiscard]] std::string error() const { return fmt::format("{} {}", status, at({"error", "code"})); }
};

/// Sends bytes just as they are given, so that a test can be slow or wrong.
class WebConnection {
public:
    explicit WebConnection(std::uint16_t port) {
        const sockaddr_in address = loopback_at(port);
        const timeval only_a_hang{.tv_sec = 120};
        ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &only_a_hang, sizeof(only_a_hang));
        if (::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) != 0)
            fail_with_errno(Fault::system, "connect to", "the server");
    }

    WebConnection& send(std::string_view bytes) {
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
        return *this;
    }

    WebReply receive(bool has_body = true) {
        while (received_.find("\r\n\r\n") == std::string::npos) {
            if (!receive_more()) return {};
        }
        WebReply reply{std::stoi(received_.substr(9, 3)), take(received_.find("\r\n\r\n") + 4)};
        const std::size_t length = reply.head.find("Content-Length: ");
        const std::size_t size =
            has_body && length != std::string::npos ? std::stoul(reply.head.substr(length + 16)) : 0;
        while (received_.size() < size) {
            if (!receive_more()) return {};
        }
        reply.body = take(size);
        return reply;
    }

    /// Fewer if the server closes the connection first.
    std::string receive_bytes(std::size_t size) {
        while (received_.size() < size && receive_more()) continue;
        return take(size);
    }

private:
    bool receive_more() {
        char buffer[4096];
        const ssize_t count = ::recv(socket_.get(), buffer, sizeof(buffer), 0);
        if (count < 0 && errno == EAGAIN) fail(Fault::system, "the server neither answers nor closes");
        if (count > 0) received_.append(buffer, count);
        return count > 0;
    }

    std::string take(std::size_t size) {
        std::string taken = received_.substr(0, size);
        received_.erase(0, size);
        received_.shrink_to_fit();
        return taken;
    }

    Descriptor socket_{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    std::string received_;
};

}  // namespace millrace::testing

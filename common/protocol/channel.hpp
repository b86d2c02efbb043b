#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/os/descriptor.hpp"

namespace millrace::protocol {

using SharedDescriptor = std::shared_ptr<const Descriptor>;

inline SharedDescriptor share(Descriptor file) { return std::make_shared<const Descriptor>(std::move(file)); }

struct Frame {
    std::string bytes;
    std::vector<Descriptor> descriptors;
};

/// Frames with descriptors, in order, over a Unix stream socket. Only `send` and `receive` wait.
class Channel {
public:
    /// A frame from the peer with more bytes or descriptors than this is an error.
    struct Limits {
        std::uint32_t bytes = UINT32_MAX;
        std::uint32_t descriptors = UINT32_MAX;
    };

    explicit Channel(Descriptor socket) : socket_(std::move(socket)) {}
    Channel(Descriptor socket, Limits limits) : socket_(std::move(socket)), limits_(limits) {}

    [[nodiscard]] const Descriptor& socket() const { return socket_; }

    /// The header and the bytes. With no descriptors, that is the whole frame.
    static std::string framed(std::string_view bytes, std::size_t descriptors = 0);

    void queue(std::string_view bytes, std::vector<SharedDescriptor> descriptors = {});
    /// Writes what the socket will take. True once nothing is queued; what a closed peer cannot get is dropped.
    bool flush();

    /// The next whole frame, if it has arrived.
    std::optional<Frame> try_receive();
    /// Whether the peer has closed its end, and every whole frame has been taken.
    [[nodiscard]] bool closed() const { return closed_; }

    void send(std::string_view bytes, std::vector<SharedDescriptor> descriptors = {});
    /// Empty if the peer closes its end first.
    std::optional<Frame> receive();

private:
    struct Write {
        std::string bytes;
        std::size_t sent = 0;
        std::vector<SharedDescriptor> descriptors;
    };

    std::optional<Frame> take_frame();
    void wait_for(short events) const;

    Descriptor socket_;
    Limits limits_;
    std::deque<Write> writes_;
    std::string received_bytes_;
    std::vector<Descriptor> received_descriptors_;
    bool closed_ = false;
};

}  // namespace millrace::protocol

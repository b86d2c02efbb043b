#include "common/protocol/channel.hpp"

#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "common/os/unix_socket.hpp"

namespace millrace::protocol {
namespace {

/// A frame is this header, its bytes, and one more byte to carry each batch of descriptors. The layout is the same in
/// every version of the protocol, so that two versions can at least tell each other so.
struct Header {
    std::uint32_t bytes;
    std::uint32_t descriptors;
};

std::size_t batches(std::size_t descriptors) {
    return (descriptors + max_descriptors_per_write - 1) / max_descriptors_per_write;
}

}  // namespace

std::string Channel::framed(std::string_view bytes, std::size_t descriptors) {
    if (bytes.size() > UINT32_MAX) fail(Fault::job, "a message of {} bytes is too large to send", bytes.size());
    const Header header{static_cast<std::uint32_t>(bytes.size()), static_cast<std::uint32_t>(descriptors)};
    std::string frame(reinterpret_cast<const char*>(&header), sizeof(header));
    frame += bytes;
    return frame;
}

void Channel::queue(std::string_view bytes, std::vector<SharedDescriptor> descriptors) {
    writes_.push_back({.bytes = framed(bytes, descriptors.size())});
    for (std::size_t index = 0; index < descriptors.size(); ++index) {
        if (index % max_descriptors_per_write == 0) writes_.push_back({.bytes = "+"});
        writes_.back().descriptors.push_back(std::move(descriptors[index]));
    }
}

bool Channel::flush() {
    while (!writes_.empty()) {
        Write& write = writes_.front();
        std::vector<int> numbers;
        numbers.reserve(write.descriptors.size());
        for (const SharedDescriptor& descriptor : write.descriptors) numbers.push_back(descriptor->get());

        const Transfer transfer = send_some(socket_, std::span(write.bytes).subspan(write.sent), numbers);
        if (transfer.closed) {
            writes_.clear();
            break;
        }
        if (transfer.bytes == 0) return false;
        write.sent += transfer.bytes;
        if (write.sent == write.bytes.size()) writes_.pop_front();
    }
    return true;
}

std::optional<Frame> Channel::try_receive() {
    for (;;) {
        if (auto frame = take_frame()) return frame;
        std::array<char, 16384> buffer;
        // If this throws, the process may be out of descriptors, and those received so far close with it.
        std::vector<Descriptor> descriptors = std::exchange(received_descriptors_, {});
        const Transfer transfer = receive_some(socket_, buffer, descriptors);
        received_descriptors_ = std::move(descriptors);
        closed_ = transfer.closed;
        if (transfer.bytes == 0) return std::nullopt;
        received_bytes_.append(buffer.data(), transfer.bytes);
        if (received_descriptors_.size() > limits_.descriptors) fail(Fault::input, "a message carries too many files");
    }
}

std::optional<Frame> Channel::take_frame() {
    Header header{};
    if (received_bytes_.size() < sizeof(header)) return std::nullopt;
    std::memcpy(&header, received_bytes_.data(), sizeof(header));
    if (header.bytes > limits_.bytes || header.descriptors > limits_.descriptors) {
        fail(Fault::input, "a message of {} bytes and {} files is too large", header.bytes, header.descriptors);
    }
    const std::size_t size = sizeof(header) + header.bytes + batches(header.descriptors);
    if (received_bytes_.size() < size) return std::nullopt;
    if (received_descriptors_.size() < header.descriptors) fail(Fault::system, "a message lacks its files");

    const auto last = received_descriptors_.begin() + header.descriptors;
    Frame frame{received_bytes_.substr(sizeof(header), header.bytes),
                {std::make_move_iterator(received_descriptors_.begin()), std::make_move_iterator(last)}};
    received_bytes_.erase(0, size);
    received_descriptors_.erase(received_descriptors_.begin(), last);
    return frame;
}

void Channel::send(std::string_view bytes, std::vector<SharedDescriptor> descriptors) {
    queue(bytes, std::move(descriptors));
    while (!flush()) wait_for(POLLOUT);
}

std::optional<Frame> Channel::receive() {
    for (;;) {
        auto frame = try_receive();
        if (frame || closed_) return frame;
        wait_for(POLLIN);
    }
}

void Channel::wait_for(short events) const {
    pollfd entry{socket_.get(), events, 0};
    if (::poll(&entry, 1, -1) < 0 && errno != EINTR) fail_with_errno(Fault::system, "wait for", "a socket");
}

}  // namespace millrace::protocol

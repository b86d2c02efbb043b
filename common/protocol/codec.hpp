#pragma once

#include <string>
#include <string_view>

#include "common/protocol/client_messages.hpp"
#include "common/protocol/worker_messages.hpp"

namespace millrace::protocol {

/// A message over ZeroMQ, with the epoch that it belongs to and the number of descriptors that went ahead of it.
template <class Message>
struct Addressed {
    Epoch epoch = 0;
    std::uint32_t descriptors = 0;
    Message message;
};

/// The protocol's version, then the message. For `Request`, `Reply`, `Addressed<Order>`, `Addressed<Report>`, the
/// witness messages and lists of programs' arguments.
template <class Message>
std::string encode(const Message& message);

/// Throws if the bytes are of another version, or are not exactly one message. It allocates no more than a fixed
/// multiple of their size.
template <class Message>
Message decode(std::string_view bytes);

}  // namespace millrace::protocol

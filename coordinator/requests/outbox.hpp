#pragma once

#include <deque>

#include "common/protocol/channel.hpp"
#include "common/storage/spool.hpp"

namespace millrace::coordinator {

/// The frames still to be sent to one peer, in order. Large frames, and those behind others, are kept in the spool.
class Outbox {
public:
    explicit Outbox(std::shared_ptr<Spool> spool) : spool_(std::move(spool)) {}

    /// Throws if the spool has no room, or if the peer goes on asking without reading.
    void add(std::string_view bytes, std::vector<protocol::SharedDescriptor> descriptors);
    /// Sends what the socket will take without blocking. True once everything is sent.
    bool flush(protocol::Channel& channel);

private:
    struct Unsent {
        /// For the channel to send, unless the whole frame is `spooled`.
        std::string bytes;
        std::vector<protocol::SharedDescriptor> descriptors;
        std::unique_ptr<const Spool::Entry> spooled;
        std::uint64_t sent_bytes = 0;
    };

    std::shared_ptr<Spool> spool_;
    std::deque<Unsent> unsent_;
};

}  // namespace millrace::coordinator

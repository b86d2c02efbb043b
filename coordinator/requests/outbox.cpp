#include "coordinator/requests/outbox.hpp"

#include "common/os/unix_socket.hpp"

namespace millrace::coordinator {
namespace {

/// A client has only a few requests open on one connection.
constexpr std::size_t max_unread_answers = 1024;

}  // namespace

void Outbox::add(std::string_view bytes, std::vector<protocol::SharedDescriptor> descriptors) {
    if (!descriptors.empty() || (bytes.size() <= Spool::piece_bytes && unsent_.empty()))
        return unsent_.push_back({.bytes = std::string(bytes), .descriptors = std::move(descriptors)});
    if (unsent_.size() >= max_unread_answers) fail(Fault::input, "it has left {} answers unread", unsent_.size());
    unsent_.push_back({.spooled = spool_->hold(protocol::Channel::framed(bytes))});
}

bool Outbox::flush(protocol::Channel& channel) {
    for (; channel.flush(); unsent_.pop_front()) {
        if (unsent_.empty()) return true;
        Unsent& next = unsent_.front();
        if (!next.spooled) channel.queue(next.bytes, std::move(next.descriptors));
        while (next.spooled && next.sent_bytes < next.spooled->size_bytes()) {
            const Transfer transfer = send_some(channel.socket(), next.spooled->piece_at(next.sent_bytes));
            if (transfer.closed) break;
            if (transfer.bytes == 0) return false;
            next.sent_bytes += transfer.bytes;
        }
    }
    return false;
}

}  // namespace millrace::coordinator

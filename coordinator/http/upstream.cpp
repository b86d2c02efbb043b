#include "coordinator/http/upstream.hpp"

#include <poll.h>

#include "common/protocol/codec.hpp"

namespace millrace::http {

Upstream::Upstream(const protocol::Address& address, const Waiter& waiter, std::chrono::milliseconds patience)
    : channel_(address.try_connect()), waiter_(waiter), patience_(patience) {
    if (!channel_.socket()) reject(code::unavailable, "the coordinator takes no requests");
}

std::optional<protocol::Reply> Upstream::exchange(const protocol::Request& request,
                                                  std::vector<protocol::SharedDescriptor> files, Deadline deadline,
                                                  int client) {
    channel_.queue(protocol::encode(request), std::move(files));
    while (!channel_.flush()) {
        if (!waiter_.wait(channel_.socket().get(), POLLOUT, deadline, client)) return std::nullopt;
    }
    while (waiter_.wait(channel_.socket().get(), POLLIN, deadline, client)) {
        while (const auto frame = channel_.try_receive()) {
            auto reply = protocol::decode<protocol::Reply>(frame->bytes);
            if (auto* log = std::get_if<protocol::JobLog>(&reply)) {
                job_log_ = std::move(log->text);
            } else if (!std::holds_alternative<protocol::Progress>(reply)) {
                return reply;
            }
        }
        if (channel_.closed()) reject(code::unavailable, "the coordinator stopped before it answered");
    }
    return std::nullopt;
}

protocol::Reply Upstream::unless_refused(std::optional<protocol::Reply> reply) {
    if (!reply) reject(code::unavailable, "the coordinator did not answer in time");
    const auto* failure = std::get_if<protocol::Failure>(&*reply);
    if (failure == nullptr) return std::move(*reply);
    // Its own message says where the database is, which is for monitors alone.
    if (failure->reason == protocol::Reason::store_away)
        reject(code::unavailable, "the farm's database does not answer. Repeat the request later");
    throw Rejection(code_of(*failure), failure->message);
}

}  // namespace millrace::http

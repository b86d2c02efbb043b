#include "gateway/http/upstream.hpp"

#include <poll.h>

#include "common/protocol/codec.hpp"

namespace millrace::http {

Upstream::Upstream(const protocol::Address& address, const Waiter& waiter, std::chrono::milliseconds patience,
                   std::optional<protocol::UserId> user, std::uint32_t max_answer_bytes)
    : channel_(address.try_connect(), {.bytes = max_answer_bytes}), waiter_(waiter), patience_(patience) {
    if (!channel_.socket()) reject(code::unavailable, "the coordinator takes no requests");
    channel_.queue(protocol::encode(protocol::Request{protocol::AsGateway{user}}));
}

void Upstream::await_answer(const protocol::Request& request, Deadline deadline, int client) {
    if (send(request, {}, deadline)) waiter_.wait(channel_.socket().get(), POLLIN, deadline, client);
}

bool Upstream::send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files,
                    Deadline deadline) {
    channel_.queue(protocol::encode(request), std::move(files));
    while (!channel_.flush()) {
        if (!waiter_.wait(channel_.socket().get(), POLLOUT, deadline)) return false;
    }
    return true;
}

std::optional<protocol::Frame> Upstream::try_receive() {
    try {
        return channel_.try_receive();
    } catch (const Error& error) {
        // A channel blames its peer only for a frame over its limits.
        if (error.fault() == Fault::input) throw AnswerTooLarge();
        throw;
    }
}

std::optional<protocol::Reply> Upstream::exchange(const protocol::Request& request,
                                                  std::vector<protocol::SharedDescriptor> files, Deadline deadline) {
    if (!send(request, std::move(files), deadline)) return std::nullopt;
    while (waiter_.wait(channel_.socket().get(), POLLIN, deadline)) {
        while (const auto frame = try_receive()) {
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

#pragma once

#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "gateway/http/parsers/message.hpp"
#include "gateway/http/waiter.hpp"

namespace millrace::http {

/// A connection to the coordinator, with the rights of the `user` that it names, if any.
class Upstream {
public:
    /// An answer of more than `max_answer_bytes` is not read.
    struct AnswerTooLarge : std::exception {};

    Upstream(const protocol::Address& address, const Waiter& waiter, std::chrono::milliseconds patience,
             std::optional<protocol::UserId> user = std::nullopt, std::uint32_t max_answer_bytes = UINT32_MAX);

    /// Rejects the request if the coordinator refuses, or is silent for longer than the patience.
    template <class Answer>
    Answer ask(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files = {}) {
        return std::get<Answer>(unless_refused(exchange(request, std::move(files), from_now(patience_))));
    }

    /// Returns when an answer begins to arrive, or at the deadline. It reads none, so the connection is of no more use.
    /// `client` is as for `Waiter::wait`.
    void await_answer(const protocol::Request& request, Deadline deadline, int client);

    /// What the circuit of the job last awaited printed.
    [[nodiscard]] const std::string& job_log() const { return job_log_; }

private:
    /// False or empty at the deadline.
    bool send(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files, Deadline deadline);
    std::optional<protocol::Reply> exchange(const protocol::Request& request,
                                            std::vector<protocol::SharedDescriptor> files, Deadline deadline);
    std::optional<protocol::Frame> try_receive();
    static protocol::Reply unless_refused(std::optional<protocol::Reply> reply);

    protocol::Channel channel_;
    const Waiter& waiter_;
    std::chrono::milliseconds patience_;
    std::string job_log_;
};

}  // namespace millrace::http

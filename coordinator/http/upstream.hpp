#pragma once

#include "common/protocol/address.hpp"
#include "common/protocol/channel.hpp"
#include "common/protocol/client_messages.hpp"
#include "coordinator/http/parsers/message.hpp"
#include "coordinator/http/waiter.hpp"

namespace millrace::http {

/// A connection to the coordinator, with an administrator's rights until it sends `ActAs`.
class Upstream {
public:
    Upstream(const protocol::Address& address, const Waiter& waiter, std::chrono::milliseconds patience);

    /// Rejects the request if the coordinator refuses, or is silent for longer than the patience.
    template <class Answer>
    Answer ask(const protocol::Request& request, std::vector<protocol::SharedDescriptor> files = {}) {
        return std::get<Answer>(unless_refused(exchange(request, std::move(files), from_now(patience_))));
    }

    /// Empty at the deadline, after which the connection is of no more use. `client` is as for `Waiter::wait`.
    std::optional<protocol::Reply> exchange(const protocol::Request& request,
                                            std::vector<protocol::SharedDescriptor> files, Deadline deadline,
                                            int client = -1);

    /// What the circuit of the job last awaited printed.
    [[nodiscard]] const std::string& job_log() const { return job_log_; }

private:
    static protocol::Reply unless_refused(std::optional<protocol::Reply> reply);

    protocol::Channel channel_;
    const Waiter& waiter_;
    std::chrono::milliseconds patience_;
    std::string job_log_;
};

}  // namespace millrace::http

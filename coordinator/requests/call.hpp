#pragma once

#include "coordinator/requests/connection.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::coordinator {

/// Where the answer to one request goes. It does nothing if the client has left.
class Responder {
public:
    explicit Responder(const std::shared_ptr<Connection>& connection) : connection_(connection) {}

    void operator()(const protocol::Reply& reply) const {
        if (const auto connection = connection_.lock()) connection->reply(reply);
    }

    /// Null once the client has left. Never null while the request is first being served.
    [[nodiscard]] Connection* connection() const { return connection_.lock().get(); }
    [[nodiscard]] bool abandoned() const { return connection_.expired(); }

private:
    std::weak_ptr<Connection> connection_;
};

/// One request's origin and files.
struct Call {
    Responder respond;
    protocol::UserId user = 0;
    bool is_admin = false;
    bool sees_all_jobs = false;
    std::shared_ptr<std::vector<Descriptor>> files;
};

/// Runs one step of a request, and answers with its error if it has one.
inline void answering_errors(const Responder& respond, const std::function<void()>& step) {
    try {
        step();
    } catch (const std::exception&) {
        respond(protocol::Failure::current("serving a request"));
    }
}

/// Makes a store callback that continues a request with `rest`. A failure in either is sent as the answer.
template <class Value>
store::Then<Value> then(const Responder& respond, std::function<void(Value)> rest) {
    return [respond, rest = std::move(rest)](std::variant<protocol::Failure, Value> answer) {
        if (const auto* failure = std::get_if<protocol::Failure>(&answer)) return respond(*failure);
        answering_errors(respond, [&] { rest(std::get<Value>(std::move(answer))); });
    };
}

inline store::Then<store::Nothing> then_done(const Responder& respond) {
    return then<store::Nothing>(respond, [respond](store::Nothing) { respond(protocol::Done{}); });
}

}  // namespace millrace::coordinator

#pragma once

#include "gateway/http/service.hpp"

namespace millrace::http {

/// One client's connection.
class Session {
public:
    Session(Service& service, Descriptor socket) : service_(service), socket_(std::move(socket)) {}

    /// Answers requests until the client leaves, errs or is too slow, or the server stops.
    void serve() noexcept;
    /// Answers at once, without reading or waiting.
    void turn_away(const ErrorCode& code, std::string_view message);

    /// When the session began waiting for a whole request, or `Deadline::max()` if it has one. Thread-safe.
    [[nodiscard]] Deadline idle_since() const { return idle_since_; }
    /// Ends the session, unless a request has arrived since `idle_since` returned `since`. Thread-safe.
    bool evict(Deadline since);

private:
    class Exchange;

    Service& service_;
    Descriptor socket_;
    std::atomic<Deadline> idle_since_ = Deadline::max();
};

}  // namespace millrace::http

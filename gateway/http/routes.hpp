#pragma once

#include "client/link.hpp"
#include "gateway/http/parsers/target.hpp"
#include "gateway/http/service.hpp"

namespace millrace::http {

/// Never throws for what the request holds. `client` is its socket, which is watched during a long poll.
Response answer(Service& service, const Request& request, int client);

/// A request that has been admitted to a route.
struct Call {
    Service& service;
    const Settings& settings;
    const Request& request;
    const Target& target;
    protocol::UserId user = 0;
    int client = -1;
    /// Whether the coordinator is asked about everyone's jobs, and not as `user`.
    bool oversees = false;

    /// On a route for monitors: whether the caller has a token, or else is an administrator.
    [[nodiscard]] bool may_oversee() const;

    [[nodiscard]] std::chrono::seconds patience() const { return std::chrono::seconds(settings.timeout_s); }
    [[nodiscard]] protocol::Status status() const { return ask<protocol::Status>(protocol::AskStatus{}); }

    /// Asks the coordinator, with the rights of this request's user. Rejects the request if the coordinator refuses, is
    /// away, or takes longer than `limit`.
    template <class Answer>
    [[nodiscard]] Answer ask(const protocol::Request& question,
                             std::optional<std::chrono::milliseconds> limit = std::nullopt,
                             std::vector<protocol::SharedDescriptor> files = {}, std::string* log = nullptr) const {
        return client::Link::as<Answer>(
            exchange(question, from_now(limit.value_or(patience())), std::move(files), log));
    }
    [[nodiscard]] protocol::Reply exchange(const protocol::Request& question, Deadline deadline,
                                           std::vector<protocol::SharedDescriptor> files, std::string* log) const;
};

Response submit_job(const Call& call);
Response prove_now(const Call& call);
Response list_jobs(const Call& call);
Response show_job(const Call& call);
Response cancel_job(const Call& call);
Response show_result(const Call& call);
Response show_proof(const Call& call);
Response show_publics(const Call& call);
Response show_verifying_key(const Call& call);
Response verify_proof(const Call& call);
Response show_metrics(const Call& call);
Response show_waterfall(const Call& call);

}  // namespace millrace::http

#pragma once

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

    [[nodiscard]] std::chrono::seconds patience() const { return std::chrono::seconds(settings.timeout_s); }
    [[nodiscard]] protocol::Status status() const;
};

Response submit_job(const Call& call);
Response list_jobs(const Call& call);
Response show_job(const Call& call);
Response cancel_job(const Call& call);
Response show_result(const Call& call);
Response show_proof(const Call& call);
Response show_publics(const Call& call);
Response show_metrics(const Call& call);
Response show_waterfall(const Call& call);

}  // namespace millrace::http

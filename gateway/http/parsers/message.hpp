#pragma once

#include <functional>
#include <map>
#include <optional>

#include "common/protocol/types.hpp"

namespace boost::json {
class value;
}

namespace millrace::http {

struct Request {
    std::string method, target;
    /// By name in lower case. A header that is repeated has its values joined with commas.
    std::map<std::string, std::string, std::less<>> headers;
    /// Empty for a chunked body.
    std::optional<std::uint64_t> body_bytes;
    /// Returns the body's next piece, valid until the next call; empty at the end.
    std::function<std::string_view()> read_body;

    [[nodiscard]] std::optional<std::string_view> header(std::string_view name) const {
        const auto found = headers.find(name);
        return found == headers.end() ? std::nullopt : std::optional<std::string_view>(found->second);
    }
};

/// A body that is read as it is sent.
struct LongBody {
    std::uint64_t size_bytes = 0;
    /// Returns at least one byte.
    std::function<std::string(std::uint64_t offset)> piece_at;
};

struct Response {
    unsigned status = 200;
    std::string content_type, body;
    std::vector<std::pair<std::string, std::string>> headers;
    /// If set, this is sent instead of `body`.
    LongBody long_body;
};

Response json_response(const boost::json::value& json, unsigned status = 200);

std::string valid_utf8(const std::string& text);
std::string lower_case(std::string_view text);

/// Clients rely on a code and its status: never change one.
struct ErrorCode {
    std::string_view name;
    unsigned status = 0;
    /// 0 if retrying the same request is unlikely to help.
    unsigned retry_after_s = 0;
};

namespace code {
inline constexpr ErrorCode bad_request{"bad_request", 400}, unauthorized{"unauthorized", 401},
    forbidden{"forbidden", 403}, no_such_route{"no_such_route", 404}, no_such_circuit{"no_such_circuit", 404},
    no_such_job{"no_such_job", 404}, method_not_allowed{"method_not_allowed", 405}, too_slow{"too_slow", 408},
    id_conflict{"id_conflict", 409}, unfinished{"unfinished", 409, 1}, too_large{"too_large", 413},
    unsupported_encoding{"unsupported_encoding", 415}, bad_input{"bad_input", 422}, refused{"refused", 422},
    unsatisfied{"unsatisfied", 422}, job_failed{"job_failed", 422}, prover_failed{"prover_failed", 500},
    queue_full{"queue_full", 429, 5}, uploads_busy{"uploads_busy", 429, 5}, headers_too_large{"headers_too_large", 431},
    internal{"internal", 500}, draining{"draining", 503, 30}, disk_full{"disk_full", 503, 30},
    too_many_connections{"too_many_connections", 503, 1}, unavailable{"unavailable", 503, 5};
}  // namespace code

class Rejection : public Error {
public:
    Rejection(const ErrorCode& code, const std::string& message) : Error(Fault::input, message), code_(code) {}

    [[nodiscard]] const ErrorCode& code() const { return code_; }

private:
    ErrorCode code_;
};

template <class... Args>
[[noreturn]] void reject(const ErrorCode& code, fmt::format_string<Args...> format, Args&&... args) {
    throw Rejection(code, fmt::format(format, std::forward<Args>(args)...));
}

/// The HTTP error for a request that the coordinator refused.
const ErrorCode& code_of(const protocol::Failure& failure);

Response error_response(const ErrorCode& code, std::string_view message);

}  // namespace millrace::http

#include "gateway/http/parsers/message.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "common/formats/json_output.hpp"
#include "common/status_json/status_json.hpp"

namespace millrace::http {

std::string valid_utf8(const std::string& text) { return boost::locale::conv::utf_to_utf<char>(text); }

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& each : lower) {
        if (each >= 'A' && each <= 'Z') each += 'a' - 'A';
    }
    return lower;
}

Response json_response(const boost::json::value& json, unsigned status) {
    return {status, "application/json", json_line(json)};
}

const ErrorCode& code_of(const protocol::Failure& failure) {
    using protocol::Reason;
    switch (failure.reason) {
        case Reason::no_such_circuit:
            return code::no_such_circuit;
        case Reason::no_such_job:
            return code::no_such_job;
        case Reason::id_conflict:
            return code::id_conflict;
        case Reason::queue_full:
            return code::queue_full;
        case Reason::draining:
            return code::draining;
        case Reason::disk_full:
            return code::disk_full;
        case Reason::forbidden:
            return code::forbidden;
        default:
            break;
    }
    if (failure.fault == Fault::input) return code::bad_input;
    return failure.fault == Fault::system || failure.fault == Fault::shortage ? code::unavailable : code::refused;
}

Response error_response(const ErrorCode& code, std::string_view message) {
    Response response = json_response({{"error", error_to_json(code.name, message)}}, code.status);
    if (code.retry_after_s > 0) response.headers.emplace_back("Retry-After", std::to_string(code.retry_after_s));
    if (code.status == code::unauthorized.status) response.headers.emplace_back("WWW-Authenticate", "Bearer");
    return response;
}

}  // namespace millrace::http

#pragma once

#include "common/protocol/client_messages.hpp"

/// A cluster's state as JSON, the same from the commands and over HTTP. Members may be added, and never changed.
namespace millrace {

std::string status_to_json(const protocol::Status& status);
std::string circuits_to_json(const std::vector<protocol::CircuitStatus>& circuits);
std::string job_to_json(const protocol::JobSummary& job);
std::string jobs_to_json(const std::vector<protocol::JobSummary>& jobs);

std::string_view key_format_name(KeyFormat format);

/// Why a job failed, as a word for programs.
std::string_view job_error_code(const protocol::Failure& failure);
std::string error_to_json(std::string_view code, std::string_view message);

/// The values are JSON already, and the names need no escapes.
std::string json_object(std::initializer_list<std::pair<std::string_view, std::string>> members);

/// The items' JSON with commas between, and no brackets.
template <class Items, class ToJson>
std::string json_list(const Items& items, const ToJson& to_json) {
    std::string text;
    for (const auto& item : items) text.append(text.empty() ? "" : ", ").append(to_json(item));
    return text;
}

template <class Items, class ToJson>
std::string json_array(const Items& items, const ToJson& to_json) {
    return "[" + json_list(items, to_json) + "]";
}

}  // namespace millrace

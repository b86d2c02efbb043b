#pragma once

#include "common/protocol/client_messages.hpp"

namespace boost::json {
class value;
}

/// A cluster's state as JSON, the same from the commands and over HTTP. Members may be added, and never changed.
namespace millrace {

boost::json::value status_to_json(const protocol::Status& status);
boost::json::value circuits_to_json(const std::vector<protocol::CircuitStatus>& circuits);
boost::json::value job_to_json(const protocol::JobSummary& job);
boost::json::value jobs_to_json(const std::vector<protocol::JobSummary>& jobs);

/// Why a job failed, as a word for programs.
std::string_view job_error_code(const protocol::Failure& failure);
boost::json::value error_to_json(std::string_view code, std::string_view message);

}  // namespace millrace

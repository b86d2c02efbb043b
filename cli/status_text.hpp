#pragma once

#include "common/protocol/client_messages.hpp"

/// A cluster's state as tables for people.
namespace millrace::cli {

std::string status_to_text(const protocol::Status& status);
std::string circuits_to_table(const std::vector<protocol::CircuitStatus>& circuits);
std::string jobs_to_table(const std::vector<protocol::JobSummary>& jobs);
std::string job_to_text(const protocol::JobSummary& job);
std::string changes_to_text(const protocol::Reloaded& changes);

}  // namespace millrace::cli

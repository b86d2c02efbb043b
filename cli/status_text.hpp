#pragma once

#include "common/protocol/client_messages.hpp"

/// A cluster's state as tables for people, and as JSON for scripts.
namespace millrace::cli {

std::string status_to_text(const protocol::Status& status);
std::string status_to_json(const protocol::Status& status);

std::string circuits_to_table(const std::vector<protocol::CircuitStatus>& circuits);
std::string circuits_to_json(const std::vector<protocol::CircuitStatus>& circuits);

}  // namespace millrace::cli

#pragma once

#include <optional>
#include <string>

namespace millrace::cli {

/// `circuit optimise`. The `witness` is proved as often as it takes to plan the tables and to time both keys.
int run_circuit_optimise(const std::string& name, const std::optional<std::string>& witness);

}  // namespace millrace::cli

#pragma once

#include "tests/support/cases.hpp"

namespace millrace::testing {

/// The content of one file of a case under tests/data.
inline std::string sample(const std::string& name, const std::string& folder = "edge/one_constraint_bn") {
    return read_file(data_path(folder) / name);
}

}  // namespace millrace::testing

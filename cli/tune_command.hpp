#pragma once

#include <string>

namespace millrace::cli {

/// Tunes the GPU with that UUID, or if it is empty, one GPU of each model.
int run_tune(const std::string& uuid);

}  // namespace millrace::cli

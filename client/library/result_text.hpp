#pragma once

#include "common/protocol/types.hpp"

namespace millrace::library {

/// `kind` is any MILLRACE_RESULT_ constant but the log's.
std::string result_text(const protocol::JobResult& result, int kind);

}  // namespace millrace::library

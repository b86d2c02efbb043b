#pragma once

#include "common/protocol/types.hpp"

namespace millrace::witness {

/// Fails for a cause in this host's configuration or files, so that in a farm another host tries the job.
template <class... Args>
[[noreturn]] void fail_on_this_host(Fault fault, fmt::format_string<Args...> format, Args&&... args) {
    protocol::refuse(fault, protocol::Reason::this_host, format, std::forward<Args>(args)...);
}

}  // namespace millrace::witness

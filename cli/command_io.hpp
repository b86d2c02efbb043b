#pragma once

#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "cli/progress_meter.hpp"
#include "client/client.hpp"

/// What the commands that talk to the running cluster share.
namespace millrace::cli {

/// Connects for `call`, and shows its progress until it ends.
template <class Call>
auto with_client(Call call) {
    ProgressMeter progress;
    client::Client client(protocol::Address::from_environment(),
                          {.on_progress = progress.drawer(), .on_log = [](const std::string& text) {
                               std::fwrite(text.data(), 1, text.size(), stderr);
                           }});
    return call(client);
}

/// Empty unless it is one of `protocol::priority_names`.
inline std::optional<protocol::Priority> priority_named(const std::string& name) {
    const auto& names = protocol::priority_names;
    const auto* found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<protocol::Priority>(found - names.begin()));
}

/// Writes to standard output, and returns the exit status 0; or throws.
inline int print_result(const std::string& text) {
    if (!write_fully(STDOUT_FILENO, std::as_bytes(std::span(text)))) {
        fail_with_errno(Fault::system, "write to", "standard output");
    }
    return 0;
}

}  // namespace millrace::cli

#pragma once

#include <filesystem>

#include "coordinator/circuit_table.hpp"

namespace millrace::coordinator {

/// A job's witnesses, once their headers have been checked against the key.
struct JobInputs {
    std::vector<protocol::SharedDescriptor> witnesses;
    std::vector<std::string> names;
    /// Of the key and every witness. Empty unless the request has an idempotency key.
    std::string content_sha256;
};

/// With a `copy_folder`, the job gets copies that have no name and that only this user can read, so the client's files
/// may change from then on. That reads the files whole.
JobInputs take_witnesses(const protocol::Submit& request, const std::vector<Descriptor>& files,
                         const CircuitFiles& circuit, const std::optional<std::filesystem::path>& copy_folder);

}  // namespace millrace::coordinator

#pragma once

#include "coordinator/circuit_table.hpp"
#include "coordinator/store/input_shelf.hpp"

namespace millrace::coordinator {

/// A job's witnesses, once their headers have been checked against the key.
struct JobInputs {
    std::vector<std::string> names;
    std::string content_sha256;
    /// As in `JobRecord`.
    std::string shelf_name;
    std::vector<protocol::SharedDescriptor> open_inputs;
};

/// Of the key, every witness, and any r and s. Empty unless the request has an idempotency key of its user's choosing.
std::string digest_of_content(const protocol::Submit& request, const std::vector<Descriptor>& files,
                              const CircuitFiles& circuit);

/// With a `shelf`, the job gets copies there, so the client's files may change from then on.
JobInputs take_witnesses(const protocol::Submit& request, const std::vector<Descriptor>& files,
                         const CircuitFiles& circuit, const store::InputShelf* shelf);

}  // namespace millrace::coordinator

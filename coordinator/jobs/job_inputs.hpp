#pragma once

#include "coordinator/circuits/circuit_files.hpp"

/// What is done to a job's files before it is accepted. All of it may be slow.
namespace millrace::coordinator {

std::vector<MappedFile> map_inputs(const protocol::Submit& request, std::vector<Descriptor>& files);

/// Maps them, and checks their headers against the key. `named_by_user`: whether the circuit's name means anything to
/// the client.
std::vector<MappedFile> check_inputs(const protocol::Submit& request, std::vector<Descriptor>& files,
                                     const CircuitFiles& circuit, bool named_by_user);

/// Of the key, every input, and any r and s. Empty unless the request has an idempotency key of its user's choosing.
std::string digest_of_content(const protocol::Submit& request, const std::vector<MappedFile>& inputs,
                              const CircuitFiles& circuit);

/// As `CircuitFiles::content`, of the files that a host must have in order to prove these inputs.
std::string content_needed(const std::vector<MappedFile>& inputs, const CircuitFiles& circuit);

}  // namespace millrace::coordinator

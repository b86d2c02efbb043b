#pragma once

#include "coordinator/circuits/circuit_files.hpp"

/// The checks on a job's files before the job is accepted. Any of them may be slow.
namespace millrace::coordinator {

std::vector<MappedFile> map_inputs(const protocol::Submit& request, std::vector<Descriptor>& files);

/// Maps the inputs, and checks their headers against the key. `named_by_user` says whether the client would recognise
/// the circuit's name in a message.
std::vector<MappedFile> check_inputs(const protocol::Submit& request, std::vector<Descriptor>& files,
                                     const CircuitFiles& circuit, bool named_by_user);

/// Hashes the key, every input, and any r and s. Empty unless the user chose an idempotency key.
std::string digest_of_content(const protocol::Submit& request, const std::vector<MappedFile>& inputs,
                              const std::string& key_sha256);

/// The content hash of the circuit files that a host needs in order to prove these inputs.
std::string content_needed(const std::vector<MappedFile>& inputs, const CircuitFiles& circuit);

}  // namespace millrace::coordinator

#pragma once

#include "client/client.hpp"

namespace millrace::cli {

/// Proves the witness on the running cluster, if that holds this very key and can prove now. Empty if the caller should
/// prove alone; only a fault of the witness throws. The witness reaches no disk. `preferred` names the circuit to use
/// if several have the key.
std::optional<protocol::JobResult> prove_with_resident_key(const client::Input& key, const client::Input& witness,
                                                           const std::string& preferred = "");

}  // namespace millrace::cli

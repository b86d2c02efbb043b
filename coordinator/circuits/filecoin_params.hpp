#pragma once

#include "coordinator/circuits/circuit_files.hpp"

/// The folder that `filecoin_params` names, where keys have the names that rust-fil-proofs gives them.
namespace millrace::coordinator {

/// Empty unless there is a folder, and the circuit's name is exactly one of Filecoin's ids.
std::optional<std::string> filecoin_key_path(const std::string& folder, const std::string& circuit_name);

/// The file's inode, size and time, or empty if there is none. Unlike a device's number, they outlast a reboot.
std::string folder_stamp_of(const std::string& path);

/// Reads only the key's header. A missing file fails with `Reason::no_such_circuit`.
CircuitFiles inspect_filecoin_key(const std::string& path, const std::string& id);

}  // namespace millrace::coordinator

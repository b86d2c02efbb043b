#pragma once

#include "coordinator/store/kept_files.hpp"
#include "coordinator/store/store.hpp"

namespace millrace::store {

/// Version 1 kept hard links to a circuit's files, which share every later write. This gives the circuit copies and
/// checksums instead, and says whether there was anything to do. Throws `Fault::job` if a linked file has changed.
bool replace_links(StoredCircuit& circuit, const KeptFiles& kept);

}  // namespace millrace::store

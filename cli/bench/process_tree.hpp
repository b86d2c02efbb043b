#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <vector>

namespace millrace {

/// Includes children that have exited but are not yet reaped.
std::vector<pid_t> children_of(pid_t parent);

/// The CPU time that the children of a process have used, in the kernel's clock ticks.
std::uint64_t children_cpu_ticks(pid_t parent);

/// The proportional set sizes of a process and its descendants, summed. Nothing if one of them may not be read,
/// as happens when it is not dumpable.
std::optional<std::uint64_t> tree_pss_bytes(pid_t root);

}  // namespace millrace

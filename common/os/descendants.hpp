#pragma once

namespace millrace {

/// From now on, whatever this process's children leave running becomes its own child, whichever session or group it has
/// joined.
void adopt_orphans();

/// Kills and reaps every child, and so, after `adopt_orphans`, every descendant that this user may signal.
void kill_descendants();

/// How many more processes could be started now, up to `wanted`.
unsigned spare_processes(unsigned wanted);

}  // namespace millrace

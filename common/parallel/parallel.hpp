#pragma once

#include <cstddef>
#include <functional>

namespace millrace {

/// How many threads the process's pool has: one for each CPU that it may run on, unless limited.
unsigned thread_count();

/// Caps the pool for the rest of the process. Call it before any parallel work. 0 changes nothing.
void limit_threads(unsigned count);

/// Calls `body(index)` for every index below `count`, on all threads, starting them in ascending order: put long
/// tasks first. Calls may nest, and may come from several threads. An exception reaches the caller.
void parallel_for(std::size_t count, const std::function<void(std::size_t index)>& body);

/// Like `parallel_for`, over [0, count) in ranges of `grain` elements; the last may be shorter.
void parallel_ranges(std::size_t count, std::size_t grain,
                     const std::function<void(std::size_t begin, std::size_t end)>& body);

}  // namespace millrace

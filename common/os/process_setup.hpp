#pragma once

#include <cstdint>

namespace millrace {

/// What each of our programs does first. It forbids core dumps, which would hold witnesses; raises the limit on open
/// files as far as allowed; turns SIGXFSZ into an error; and opens any standard descriptor that is closed, so that no
/// file takes its place.
void set_up_process();

std::uint64_t open_file_limit();

}  // namespace millrace

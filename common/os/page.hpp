#pragma once

#include <cstddef>

namespace millrace {

/// The size of a page on x86-64.
inline constexpr std::size_t page_bytes = 4096;

}  // namespace millrace

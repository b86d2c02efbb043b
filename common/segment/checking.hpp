#pragma once

#include <cstdint>

namespace millrace {

/// What a caller said about checking a job's commitments. They are checked unless that is `waived`.
///
/// Batch files hold the number, and an idempotency key is compared by those files. So the first two stay apart: a
/// request that is repeated after an upgrade must give the bytes that it gave before. No one flipped bit turns either
/// into the third.
enum class Checking : std::uint8_t { by_default = 0, asked = 1, waived = 6 };

}  // namespace millrace

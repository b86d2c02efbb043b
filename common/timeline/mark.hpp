#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace millrace::timeline {

/// CLOCK_MONOTONIC, which every process on a host shares.
using Clock = std::chrono::steady_clock;

/// The job of an event that is about none.
inline constexpr std::string_view no_job = "-";

/// Sets whether `mark` writes to standard error. By default it does not.
void write_marks(bool enabled);

/// The time as TIMELINE lines write it.
[[nodiscard]] std::int64_t mark_ms(Clock::time_point when);

/// One TIMELINE line, without its newline. If enabled, it also goes to standard error in one write, so that it does
/// not mix with other processes' lines. `job` must hold no comma, and no part a line break.
std::string mark(std::string_view event, std::string_view job, std::string_view details,
                 Clock::time_point when = Clock::now());

/// A circuit's name as a detail of a line. A name has no spaces, so those stand for its commas.
std::string name_detail(const std::string& name);

}  // namespace millrace::timeline

#pragma once

#include <string>

#include "common/timeline/analysis.hpp"

namespace millrace::timeline {

/// Makes `text` valid UTF-8 with no control character.
std::string shown(std::string_view text);

std::string device_name(const Log& log, Word name);
/// Such as "job-03 #4", with the attempt if it is a retry.
std::string task_name(const Log& log, std::uint32_t task);
/// A kernel's or the host's phase by its own name, and the rest by their stage's.
std::string phase_name(const Log& log, Stage stage, Word label);
/// A name from the JSON report, with spaces for its underscores.
std::string spaced(std::string_view name);

/// Such as "406 ms" or "61.2 s".
std::string duration_text(Millis ms);
/// Such as "90.1%".
std::string percent_text(double share);
/// Such as "1 gap" or "2 gaps".
std::string counted(std::uint64_t count, std::string_view noun);

}  // namespace millrace::timeline

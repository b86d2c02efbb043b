#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string>
#include <utility>

namespace millrace {

/// `detail` is for a line that every job writes.
enum class LogLevel : std::uint8_t { detail, info, warning, error };

enum class LogStyle : std::uint8_t {
    service,  ///< Every line, with its time and program.
    command,  ///< Warnings and errors only, as a command's own messages.
};

/// Sets up the process's log, on standard error. Call it before any thread starts.
void start_logging(const std::string& program, LogStyle style);

/// Logs one line. Any user-supplied text in it must have been through `printable`.
void log_line(LogLevel level, const std::string& line);

/// What a line on standard error must begin with for systemd's journal to give it that level; empty anywhere else. The
/// journal limits each level's rate by itself, so no flood of details costs it a message.
std::string_view journal_prefix(LogLevel level);

template <class... Args>
void log_detail(fmt::format_string<Args...> format, Args&&... args) {
    log_line(LogLevel::detail, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
    log_line(LogLevel::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
    log_line(LogLevel::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace millrace

#include "common/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>
#include <array>
#include <cstdlib>

namespace millrace {
namespace {

spdlog::logger& logger() {
    static spdlog::logger instance("millrace", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    return instance;
}

/// Children inherit the variable, but not always the stream that it names.
bool writes_to_journal() {
    const char* const stream = std::getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream != nullptr && ::fstat(STDERR_FILENO, &status) == 0 &&
           stream == fmt::format("{}:{}", status.st_dev, status.st_ino);
}

constexpr std::array<std::string_view, 4> syslog_prefixes{"<7>", "<6>", "<4>", "<3>"};
constexpr std::array spdlog_levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};

}  // namespace

std::string_view journal_prefix(LogLevel level) {
    static const bool is_journal = writes_to_journal();
    return is_journal ? syslog_prefixes.at(static_cast<std::size_t>(level)) : "";
}

void start_logging(const std::string& program, LogStyle style) {
    const bool service = style == LogStyle::service;
    if (journal_prefix(LogLevel::info).empty()) {
        logger().set_pattern(service ? "%Y-%m-%dT%H:%M:%S.%e " + program + "[%P] %l: %v" : "%l: %v");
    } else {
        logger().set_pattern("%v");
    }
    logger().set_level(service ? spdlog::level::debug : spdlog::level::warn);
}

void log_line(LogLevel level, const std::string& line) {
    const auto its_level = spdlog_levels.at(static_cast<std::size_t>(level));
    const std::string_view prefix = journal_prefix(level);
    if (prefix.empty()) return logger().log(its_level, spdlog::string_view_t(line));
    // The journal adds the time and the process.
    logger().log(its_level, "{}{}: {}", prefix, spdlog::level::to_string_view(its_level), line);
}

}  // namespace millrace

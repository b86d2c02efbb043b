#include "common/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace millrace {
namespace {

spdlog::logger& logger() {
    static spdlog::logger instance("millrace", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    return instance;
}

}  // namespace

void start_logging(const std::string& program, LogStyle style) {
    const bool service = style == LogStyle::service;
    logger().set_pattern(service ? "%Y-%m-%dT%H:%M:%S.%e " + program + "[%P] %l: %v" : "%l: %v");
    logger().set_level(service ? spdlog::level::info : spdlog::level::warn);
}

void log_line(LogLevel level, const std::string& line) {
    logger().log(level == LogLevel::info      ? spdlog::level::info
                 : level == LogLevel::warning ? spdlog::level::warn
                                              : spdlog::level::err,
                 spdlog::string_view_t(line));
}

}  // namespace millrace

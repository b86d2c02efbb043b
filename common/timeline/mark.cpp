#include "common/timeline/mark.hpp"

#include <unistd.h>

#include <atomic>

#include <boost/algorithm/string/replace.hpp>
#include "common/base/log.hpp"
#include "common/os/descriptor.hpp"

namespace millrace::timeline {
namespace {

std::atomic<bool> marks_enabled = false;

}  // namespace

void write_marks(bool enabled) { marks_enabled = enabled; }

std::int64_t mark_ms(Clock::time_point when) {
    return std::chrono::floor<std::chrono::milliseconds>(when.time_since_epoch()).count();
}

std::string mark(std::string_view event, std::string_view job, std::string_view details, Clock::time_point when) {
    std::string line =
        fmt::format("TIMELINE,{},{},{}{}{}\n", mark_ms(when), event, job, details.empty() ? "" : ",", details);
    // A log that cannot be written must not cost a proof.
    if (marks_enabled) {
        const std::string logged = std::string(journal_prefix(LogLevel::detail)) + line;
        static_cast<void>(write_fully(STDERR_FILENO, std::as_bytes(std::span(logged))));
    }
    line.pop_back();
    return line;
}

std::string name_detail(const std::string& name) { return "name=" + boost::replace_all_copy(name, ",", " "); }

}  // namespace millrace::timeline

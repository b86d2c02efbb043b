#include "cli/timeline/wording.hpp"

#include <algorithm>
#include <boost/locale/encoding_utf.hpp>

#include "common/base/printable.hpp"

namespace millrace::timeline {

std::string shown(std::string_view text) {
    std::string result = printable(boost::locale::conv::utf_to_utf<char>(text.begin(), text.end()));
    // U+0080 to U+009F steer terminals too.
    for (std::size_t at = 0; (at = result.find('\xc2', at)) != std::string::npos; ++at) {
        const auto code = static_cast<unsigned char>(result[at + 1]);
        if (code < 0xa0) result.replace(at, 2, fmt::format("\\x{:02x}", code));
    }
    return result;
}

std::string device_name(const Log& log, Word name) { return name == 0 ? "unnamed" : shown(log.words[name]); }

std::string task_name(const Log& log, std::uint32_t task) {
    const Task& named = log.tasks[task];
    std::string name = log.words[log.jobs[named.job]];
    if (named.partition != 0) name += " #" + log.words[named.partition];
    const std::string& attempt = log.words[named.attempt];
    if (!attempt.empty() && attempt != "0") name += fmt::format(" (attempt {})", attempt);
    return shown(name);
}

std::string phase_name(const Log& log, Stage stage, Word label) {
    const bool has_own = label != 0 && (stage == Stage::kernel || stage == Stage::host);
    return has_own ? shown(log.words[label]) : std::string(name_of(stage));
}

std::string spaced(std::string_view name) {
    std::string text(name);
    std::replace(text.begin(), text.end(), '_', ' ');
    return text;
}

std::string duration_text(Millis ms) {
    return ms < 10'000 ? fmt::format("{} ms", ms) : fmt::format("{:.1f} s", static_cast<double>(ms) / 1000);
}

std::string percent_text(double share) { return fmt::format("{:.1f}%", 100 * share); }

std::string counted(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace millrace::timeline

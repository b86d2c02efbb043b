#include "common/timeline/log.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <deque>
#include <limits>
#include <optional>
#include <unordered_map>

#include <boost/algorithm/string/replace.hpp>
#include "common/timeline/runs.hpp"

namespace millrace::timeline {
namespace {

constexpr std::string_view line_tag = "TIMELINE,";
/// Past a century, so that even Unix times fit and sums of them cannot overflow.
constexpr Millis latest_ms = Millis{1} << 42;

/// Indexed by `EventKind`.
constexpr std::array<std::string_view, 24> event_names{
    "SYNTH_START", "SYNTH_END",      "GPU_QUEUE",         "GPU_PICKUP",      "GPU_START",  "GPU_END",
    "GPU_FAILED",  "UPLOAD_START",   "UPLOAD_END",        "KERNEL_START",    "KERNEL_END", "HOST_START",
    "HOST_END",    "KEY_LOAD_START", "KEY_LOAD_END",      "JOB_SUBMIT",      "JOB_END",    "LEASE_WAIT",
    "LEASE",       "LEASE_END",      "MEMORY_WAIT_START", "MEMORY_WAIT_END", "PACE",       "CLUSTER_START"};
static_assert(event_names.size() == static_cast<std::size_t>(EventKind::cluster_start) + 1);

std::string_view take_field(std::string_view& rest) {
    const std::size_t comma = rest.find(',');
    std::string_view field = rest.substr(0, comma);
    rest.remove_prefix(comma == std::string_view::npos ? rest.size() : comma + 1);
    const auto is_blank = [](char character) { return character == ' ' || character == '\t'; };
    while (!field.empty() && is_blank(field.front())) field.remove_prefix(1);
    while (!field.empty() && is_blank(field.back())) field.remove_suffix(1);
    return field;
}

std::optional<Millis> whole_number(std::string_view text, Millis most) {
    Millis value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc{} || end != text.end() || value < 0 || value > most) return std::nullopt;
    return value;
}

std::string without_colours(std::string_view line) {
    std::string plain;
    for (std::size_t at = 0; at < line.size(); ++at) {
        if (line.substr(at).starts_with("\x1b[")) {
            at = std::min(line.find_first_not_of("0123456789;", at + 2), line.size());
        } else {
            plain += line[at];
        }
    }
    return plain;
}

std::string_view label_key(EventKind kind) {
    if (kind >= EventKind::kernel_start && kind <= EventKind::host_end) return "phase";
    if (kind == EventKind::key_load_start || kind == EventKind::key_load_end) return "circuit";
    if (kind >= EventKind::memory_wait_start && kind <= EventKind::pace) return "node";
    return {};
}

class LineReader {
public:
    LineReader() { word(""); }

    /// `line` follows the tag, and must outlive this.
    void read(std::string_view line) {
        if (line.find('\x1b') != std::string_view::npos) line = rewritten_.emplace_back(without_colours(line));
        const std::optional<Millis> ms = whole_number(take_field(line), latest_ms);
        const std::string_view name = take_field(line), job = take_field(line);
        const auto known = std::find(event_names.begin(), event_names.end(), name);
        if (!ms || name.empty()) return void(++log_.malformed_lines);
        if (known == event_names.end()) return void(++log_.unknown_events);

        Event event{.ms = *ms, .kind = static_cast<EventKind>(known - event_names.begin())};
        Task task{.job = word(job)};
        while (!line.empty()) read_detail(take_field(line), event, task);
        const auto [entry, is_new] = tasks_.try_emplace({task.job, task.partition, task.attempt}, log_.tasks.size());
        if (is_new) log_.tasks.push_back(task);
        event.task = entry->second;
        log_.events.push_back(event);
    }

    Log finish() { return std::move(log_); }

private:
    using TaskKey = std::array<Word, 3>;
    struct TaskHash {
        std::size_t operator()(const TaskKey& key) const noexcept {
            return (std::size_t{key[0]} * 1'000'003 + key[2]) * 1'000'033 + key[1];
        }
    };

    void read_detail(std::string_view detail, Event& event, Task& task) {
        const std::size_t equals = detail.find('=');
        if (equals == std::string_view::npos || equals == 0) return;
        const std::string_view key = detail.substr(0, equals), value = detail.substr(equals + 1);
        if (key == "partition") {
            task.partition = word(value);
        } else if (key == "attempt") {
            task.attempt = word(value);
        } else if (key == "worker") {
            event.worker = word(value);
        } else if (key == "device") {
            event.device = word(value);
        } else if (key == "name") {
            event.circuit = word(value);
        } else if (key == "outcome" && event.kind == EventKind::job_end) {
            event.number = value == "failed" ? 1 : 0;
        } else if (key == label_key(event.kind)) {
            event.label = word(value);
        } else if (key == "partitions" && event.kind == EventKind::job_submit) {
            event.number = whole_number(value, std::numeric_limits<std::uint32_t>::max()).value_or(0);
        } else if (key == "reason" && event.kind == EventKind::pace) {
            event.number = value == "synthesis" || value == "upload" ? 1 : 0;
        }
    }

    Word word(std::string_view text) {
        const auto [entry, is_new] = words_.try_emplace(text, log_.words.size());
        if (is_new) log_.words.emplace_back(text);
        return entry->second;
    }

    Log log_;
    std::deque<std::string> rewritten_;
    std::unordered_map<std::string_view, Word> words_;
    std::unordered_map<TaskKey, std::uint32_t, TaskHash> tasks_;
};

}  // namespace

Log parse_lines(std::string_view text) {
    LineReader reader;
    const char* const end = text.data() + text.size();
    for (const char* next = text.data(); next != end;) {
        const auto* tag = static_cast<const char*>(::memmem(next, end - next, line_tag.data(), line_tag.size()));
        if (tag == nullptr) break;
        // A line that opens a string, as in a journal exported as JSON, ends with that string or at an escaped newline.
        const bool is_quoted = tag != text.data() && tag[-1] == '"';
        const char* const first = tag + line_tag.size();
        next = std::find_if(first, end, [&](char character) {
            return character == '\n' || character == '\r' || character == '\0' ||
                   (is_quoted && (character == '"' || character == '\\'));
        });
        reader.read({first, next});
    }
    return reader.finish();
}

Log parse_log(std::string_view text) {
    Log log = parse_lines(text);
    separate_runs(log);
    return log;
}

std::string Log::circuit_name(Word word) const { return boost::replace_all_copy(words[word], " ", ","); }

}  // namespace millrace::timeline

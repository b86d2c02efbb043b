#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::timeline {

using Millis = std::int64_t;
/// An index into `Log::words`. Word 0 is empty, and stands for a detail that is absent.
using Word = std::uint32_t;

/// The first six are cuzk's.
enum class EventKind : std::uint8_t {
    synth_start,
    synth_end,
    gpu_queue,
    gpu_pickup,
    gpu_start,
    gpu_end,
    gpu_failed,
    upload_start,
    upload_end,
    kernel_start,
    kernel_end,
    host_start,
    host_end,
    key_load_start,
    key_load_end,
    job_submit,
    job_end,
    lease_wait,
    lease,
    lease_end,
    memory_wait_start,
    memory_wait_end,
    pace,
    cluster_start,
};

struct Event {
    Millis ms = 0;
    /// An index into `Log::tasks`.
    std::uint32_t task = 0;
    Word device = 0, worker = 0;
    /// What tells it from others of its kind: a phase, a key load's circuit, or a memory wait's or a pace's node.
    Word label = 0;
    /// The name of a job's or a key load's circuit.
    Word circuit = 0;
    /// A submitted job's partitions; for a job's end, 1 if it failed; for a pace, 1 if memory contention was the
    /// reason.
    std::uint32_t number = 0;
    EventKind kind{};
};

/// One attempt at one partition, or with neither, a whole job.
struct Task {
    /// An index into `Log::jobs`.
    std::uint32_t job = 0;
    Word partition = 0, attempt = 0;
};

/// The TIMELINE lines of a text. A run is what one cluster or daemon wrote between two restarts. Runs lie end to end
/// on one axis that starts at 0, and share no job or task.
struct Log {
    std::vector<Event> events;
    std::vector<Task> tasks;
    /// Each job's name.
    std::vector<Word> jobs;
    /// As the text spelt them, so they may hold any byte.
    std::vector<std::string> words;

    struct Run {
        /// Where its first and last events lie on the axis.
        Millis begin_ms = 0, end_ms = 0;
        /// The time that its first event has in the text.
        Millis clock_ms = 0;
    };
    std::vector<Run> runs;

    /// TIMELINE lines that have no time or no event, and those whose event is not known.
    std::uint64_t malformed_lines = 0, unknown_events = 0;

    /// Undoes `name_detail`.
    [[nodiscard]] std::string circuit_name(Word word) const;
};

/// Takes Millrace's lines and cuzk's, in any order, behind any prefix and among any other text. Never throws for what
/// the text holds.
Log parse_log(std::string_view text);

/// Parses a piece of one run. Events keep their order and their times, a task's `job` is a `Word`, and `jobs` and
/// `runs` are empty.
Log parse_lines(std::string_view text);

}  // namespace millrace::timeline

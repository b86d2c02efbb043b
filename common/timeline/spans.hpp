#pragma once

#include <array>

#include "common/timeline/periods.hpp"

namespace millrace::timeline {

/// What lies between two events, in the order that a partition meets them.
enum class Stage : std::uint8_t {
    lease_wait,
    synthesis,
    queue,
    pickup,
    upload,
    device,
    kernel,
    host,
    lease,
    key_load,
    memory_wait,
    job
};

inline constexpr std::array<std::string_view, 12> stage_names{"lease_wait", "synthesis", "queue",       "pickup",
                                                              "upload",     "device",    "kernel",      "host",
                                                              "lease",      "key_load",  "memory_wait", "job"};

constexpr std::string_view name_of(Stage stage) { return stage_names[static_cast<std::size_t>(stage)]; }

struct Span {
    Period period;
    std::uint32_t task = 0;
    Word device = 0, label = 0;
    Stage stage{};
};

struct Spans {
    /// In order of task, stage and beginning.
    std::vector<Span> complete;
    /// Starts without an end, and ends without a start: each has the time of its one event.
    std::vector<Span> without_end, without_start;
    /// Lines that say what another line has said.
    std::uint64_t repeated_lines = 0;

    /// The task's last span of the stage that began by `ms`, or null.
    [[nodiscard]] const Span* latest(std::uint32_t task, Stage stage, Millis ms) const;
};

/// Pairs each start with its end.
Spans find_spans(const Log& log);

}  // namespace millrace::timeline

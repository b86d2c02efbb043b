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

struct StageEvents {
    Stage stage;
    EventKind start, end;
    /// Whether one event without the other means that a line or a process was lost. A wait may just be called off.
    bool needs_both;
    /// Whether one worker writes both.
    bool by_worker;
};

/// Indexed by `Stage`.
inline constexpr std::array<StageEvents, stage_names.size()> stage_events{{
    {Stage::lease_wait, EventKind::lease_wait, EventKind::lease, false, false},
    {Stage::synthesis, EventKind::synth_start, EventKind::synth_end, true, true},
    {Stage::queue, EventKind::gpu_queue, EventKind::gpu_pickup, false, false},
    {Stage::pickup, EventKind::gpu_pickup, EventKind::gpu_start, false, true},
    {Stage::upload, EventKind::upload_start, EventKind::upload_end, true, true},
    {Stage::device, EventKind::gpu_start, EventKind::gpu_end, true, true},
    {Stage::kernel, EventKind::kernel_start, EventKind::kernel_end, true, true},
    {Stage::host, EventKind::host_start, EventKind::host_end, true, true},
    {Stage::lease, EventKind::lease, EventKind::lease_end, false, false},
    {Stage::key_load, EventKind::key_load_start, EventKind::key_load_end, true, true},
    {Stage::memory_wait, EventKind::memory_wait_start, EventKind::memory_wait_end, false, false},
    {Stage::job, EventKind::job_submit, EventKind::job_end, false, false},
}};

struct Span {
    Period period;
    std::uint32_t task = 0;
    Word device = 0, label = 0;
    Stage stage{};
    /// The name of a key load's circuit, if the log has it.
    Word circuit = 0;
};

struct Spans {
    /// In order of task, stage and beginning.
    std::vector<Span> complete;
    /// Starts without an end, and ends without a start: each has the time of its one event.
    std::vector<Span> without_end, without_start;
    /// Lines that duplicate an earlier line.
    std::uint64_t repeated_lines = 0;

    /// The task's last span of the stage that began by `ms`, or null.
    [[nodiscard]] const Span* latest(std::uint32_t task, Stage stage, Millis ms) const;
};

/// Pairs each start with its end.
Spans find_spans(const Log& log);

}  // namespace millrace::timeline

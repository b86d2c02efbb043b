#include "gpu_worker/cuda/timeline.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>
#include <utility>

#include "common/base/check.hpp"

namespace millrace::cuda {
namespace {

struct Times {
    bool seen = false;
    double total_ms = 0;
    double first_end_ms = 0;
};

Activity::Instant::duration as_duration(double ms) {
    return std::chrono::duration_cast<Activity::Instant::duration>(std::chrono::duration<double, std::milli>(ms));
}

/// By `Phase`. A wait has no name.
constexpr std::array<const char*, 9> activity_names{nullptr, "upload",      nullptr, nullptr, "unpack",
                                                    "ntt",   "msm_witness", "msm_h", "msm"};

}  // namespace

// A piece has two marks on each stream. The rest are the wait for the device, a second unpacking, the NTT and the MSMs.
Timeline::Timeline(std::uint64_t max_pieces) : marks_(4 * max_pieces + 5) {}

void Timeline::begin(const Stream& upload, const Stream& compute) {
    used_ = 0;
    enqueued_ = std::chrono::steady_clock::now();
    host_origin_ = Activity::Instant::max();
    upload.record(origin_);
    mark(compute, Phase::device_wait);
}

const Event& Timeline::mark(const Stream& stream, Phase ended) {
    MILLRACE_CHECK(used_ < marks_.size());
    Mark& next = marks_[used_++];
    next.ended = ended;
    stream.record(next.event);
    return next.event;
}

void Timeline::repeat_marks(std::span<const Phase> phases) {
    for (const Phase ended : phases) marks_.at(used_++).ended = ended;
}

void Timeline::await(Phase phase) {
    const auto last =
        std::find_if(marks_.rend() - used_, marks_.rend(), [&](const Mark& each) { return each.ended == phase; });
    MILLRACE_CHECK(last != marks_.rend());
    last->event.await();
    const Activity::Instant now = std::chrono::steady_clock::now();
    host_origin_ = std::min(host_origin_, now - as_duration(last->event.ms_since(origin_)));
}

void Timeline::await_quietly() const noexcept {
    if (used_ > 0) cudaEventSynchronize(marks_[used_ - 1].event.handle());
}

std::vector<PhaseTime> Timeline::phases() const {
    std::array<Times, activity_names.size()> all;
    const auto of = [&](Phase phase) -> Times& { return all[static_cast<std::size_t>(phase)]; };
    double upload_ms = 0;
    double compute_ms = 0;
    for (const Mark& each : std::span(marks_).first(used_)) {
        double& stream_ms = each.ended <= Phase::upload ? upload_ms : compute_ms;
        const double end_ms = each.event.ms_since(origin_);
        Times& times = of(each.ended);
        times = {true, times.total_ms + end_ms - stream_ms, times.seen ? times.first_end_ms : end_ms};
        stream_ms = end_ms;
    }
    // The partition is held up until a staging buffer is free, and again from its arrival until the stream is.
    const double device_wait_ms = of(Phase::staging_wait).first_end_ms +
                                  std::max(of(Phase::device_wait).first_end_ms - of(Phase::upload).first_end_ms, 0.0);
    std::vector<PhaseTime> phases{{"upload", of(Phase::upload).total_ms},
                                  {"device_wait", device_wait_ms},
                                  {"input_wait", of(Phase::input_wait).total_ms}};
    for (const Phase phase : {Phase::unpack, Phase::msm_witness, Phase::ntt, Phase::msm_h, Phase::msm}) {
        if (of(phase).seen) phases.push_back({activity_names[static_cast<std::size_t>(phase)], of(phase).total_ms});
    }
    phases.push_back({"device_hold", compute_ms - of(Phase::input_wait).first_end_ms});
    return phases;
}

std::vector<Activity> Timeline::activities() const {
    // Pieces that follow each other this closely are one activity.
    constexpr std::chrono::microseconds seam{50};
    const Activity::Instant origin = std::max(host_origin_, enqueued_);
    std::array<std::vector<Activity>, 2> streams;
    std::array reached{origin, origin};
    for (const Mark& each : std::span(marks_).first(used_)) {
        const bool computes = each.ended > Phase::upload;
        const Activity::Instant end = std::max(origin + as_duration(each.event.ms_since(origin_)), reached[computes]);
        const Activity::Instant begin = std::exchange(reached[computes], end);
        const char* name = activity_names[static_cast<std::size_t>(each.ended)];
        if (name == nullptr) continue;
        std::vector<Activity>& stream = streams[computes];
        if (!stream.empty() && stream.back().name == name && begin - stream.back().end < seam) {
            stream.back().end = end;
        } else {
            stream.push_back({computes ? Activity::Kind::kernel : Activity::Kind::upload, name, begin, end});
        }
    }
    streams[0].insert(streams[0].end(), streams[1].begin(), streams[1].end());
    return streams[0];
}

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }

TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace millrace::cuda

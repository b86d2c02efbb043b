#include "gpu_worker/cuda/timeline.hpp"

#include <nvtx3/nvToolsExt.h>

#include <algorithm>
#include <array>

#include "common/algebra/check.hpp"

namespace millrace::cuda {
namespace {

struct Times {
    bool seen = false;
    double total_ms = 0;
    double first_end_ms = 0;
    double last_end_ms = 0;
};

}  // namespace

// A piece has two marks on each stream. The rest are the wait for the device, a second unpacking, the NTT and the MSMs.
Timeline::Timeline(std::uint64_t max_pieces) : marks_(4 * max_pieces + 5) {}

void Timeline::begin(const Stream& upload, const Stream& compute) {
    used_ = 0;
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

void Timeline::await(Phase phase) const {
    const auto last =
        std::find_if(marks_.rend() - used_, marks_.rend(), [&](const Mark& each) { return each.ended == phase; });
    MILLRACE_CHECK(last != marks_.rend());
    last->event.await();
}

void Timeline::await_quietly() const noexcept {
    if (used_ > 0) cudaEventSynchronize(marks_[used_ - 1].event.handle());
}

std::vector<PhaseTime> Timeline::phases() const {
    std::array<Times, static_cast<std::size_t>(Phase::msm_h) + 1> all;
    const auto of = [&](Phase phase) -> Times& { return all[static_cast<std::size_t>(phase)]; };
    double upload_ms = 0;
    double compute_ms = 0;
    for (const Mark& each : std::span(marks_).first(used_)) {
        double& stream_ms = each.ended <= Phase::upload ? upload_ms : compute_ms;
        const double end_ms = each.event.ms_since(origin_);
        Times& times = of(each.ended);
        times = {true, times.total_ms + end_ms - stream_ms, times.seen ? times.first_end_ms : end_ms, end_ms};
        stream_ms = end_ms;
    }
    // The partition is held up until a staging buffer is free, and again from its arrival until the stream is.
    const double device_wait_ms = of(Phase::staging_wait).first_end_ms +
                                  std::max(of(Phase::device_wait).first_end_ms - of(Phase::upload).first_end_ms, 0.0);
    return {{"upload", of(Phase::upload).total_ms},
            {"device_wait", device_wait_ms},
            {"input_wait", of(Phase::input_wait).total_ms},
            {"unpack", of(Phase::unpack).total_ms},
            {"msm_witness", of(Phase::msm_witness).total_ms},
            {"ntt", of(Phase::ntt).total_ms},
            {"msm_h", of(Phase::msm_h).total_ms},
            {"device_hold", of(Phase::msm_h).last_end_ms - of(Phase::input_wait).first_end_ms}};
}

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }

TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace millrace::cuda

#pragma once

#include <vector>

#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/cuda/runtime.hpp"

namespace millrace::cuda {

/// The first two pass on the upload stream, and the rest on the partition's compute stream. A batch of polynomials
/// has `msm` in place of the four before it.
enum class Phase : std::uint8_t { staging_wait, upload, device_wait, input_wait, unpack, ntt, msm_witness, msm_h, msm };

/// One partition's events, all timed from one origin. A phase may come several times, and its times add up.
class Timeline {
public:
    /// For a partition that goes up in at most this many pieces.
    explicit Timeline(std::uint64_t max_pieces);

    /// Forgets the last partition, and records the origin and the end of `Phase::device_wait`.
    void begin(const Stream& upload, const Stream& compute);
    /// Ends a phase, which began at the stream's last mark.
    const Event& mark(const Stream& stream, Phase ended);

    /// For work that a graph repeats: the next marks are those that were made when it was built.
    void repeat_marks(std::span<const Phase> phases);
    /// Sleeps until the phase has ended for the last time.
    void await(Phase phase);
    /// For destructors: returns once the last mark has passed or the device has failed.
    void await_quietly() const noexcept;

    /// Once every mark has passed.
    [[nodiscard]] std::vector<PhaseTime> phases() const;
    /// The uploads, then the kernels, each in order, on the host's clock. The last mark must have been awaited.
    [[nodiscard]] std::vector<Activity> activities() const;

private:
    struct Mark {
        Event event{Event::Use::timing};
        Phase ended{};
    };

    Event origin_{Event::Use::timing};
    /// The origin on the host's clock. An await returns after its event, so each gives a bound; this is the earliest.
    Activity::Instant host_origin_;
    Activity::Instant enqueued_;
    std::vector<Mark> marks_;
    std::size_t used_ = 0;
};

/// Names what the host enqueues while it lives, for Nsight. Without a profiler it costs a call.
class TraceRange {
public:
    explicit TraceRange(const char* name);
    TraceRange(const TraceRange&) = delete;
    TraceRange& operator=(const TraceRange&) = delete;
    ~TraceRange();
};

}  // namespace millrace::cuda

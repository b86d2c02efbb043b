#pragma once

#include <mutex>

#include "gpu_worker/cuda/bases.hpp"
#include "gpu_worker/cuda/pinned_segments.hpp"
#include "gpu_worker/cuda/queues.hpp"
#include "gpu_worker/cuda/setup_memory.hpp"
#include "gpu_worker/cuda/timeline.hpp"

namespace millrace::cuda {

/// A KZG setup on the device, with all of the memory that its batches need.
class DeviceSetup {
public:
    /// What one batch has to itself, from its upload until its sums have been read.
    struct Slot {
        PolynomialTask* device_tasks;
        Timeline times;
        PinnedMemory tasks, sums;
        bool taken = false;
    };

    /// Waits for whatever is left of the slot's work, then frees it.
    struct Release {
        DeviceSetup* setup;
        void operator()(Slot* slot) const noexcept;
    };
    using HeldSlot = std::unique_ptr<Slot, Release>;

    /// `queues` and `segments` must outlive it.
    DeviceSetup(Queues& queues, const PinnedSegments& segments, CurveId curve, const HostPoints& points,
                std::uint32_t slice_points, const Tuning& tuning);
    DeviceSetup(const DeviceSetup&) = delete;
    DeviceSetup& operator=(const DeviceSetup&) = delete;
    ~DeviceSetup();

    [[nodiscard]] std::string description() const { return memory_->description(); }

    /// Selects the device, enqueues all of a batch's work, and waits for none of it.
    HeldSlot start(const BatchView& batch);

private:
    void load_bases(CurveId curve, const HostPoints& points) const;
    HeldSlot take_slot();
    void enqueue(Slot& slot, const BatchView& batch);

    Queues& queues_;
    const PinnedSegments& segments_;
    Tuning tuning_;
    std::unique_ptr<SetupMemory> memory_;
    /// For each buffer of scalars, the end of the last sort that read it.
    std::vector<Event> sorted_;
    std::size_t current_ = 0;
    std::mutex slots_mutex_;
    std::vector<Slot> slots_;
};

}  // namespace millrace::cuda

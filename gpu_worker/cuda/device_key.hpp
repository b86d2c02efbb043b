#pragma once

#include <mutex>

#include "gpu_worker/cuda/msm.hpp"
#include "gpu_worker/cuda/quotient.hpp"
#include "gpu_worker/cuda/staging.hpp"

namespace millrace::cuda {

/// One partition computes while the next uploads.
inline constexpr unsigned pipeline_depth = 2;

/// A device's streams, which all of its keys share. The device must be selected when they are made.
struct Queues {
    Device device;
    Stream upload;
    Stream compute;
    /// Held while one partition is enqueued: its kernels share their key's working memory with the next one's.
    std::mutex mutex;
};

/// What a `ProvingKey` on either curve gives the device.
struct KeySource {
    CurveId curve;
    std::uint64_t wires;
    NttPlan ntt;
    HostPoints a, b1, b2, l, h;
};

/// What one partition has to itself, from its upload until its results have been read.
struct Slot {
    Staging staging;
    PinnedMemory witness_planes, quotient_planes;
    Event upload_begun, uploaded, begun, unpacked, transformed, witness_summed, finished;
    Windows witness_windows{}, quotient_windows{};
    bool taken = false;

    /// Once `finished` has happened.
    [[nodiscard]] std::vector<PhaseTime> phases() const;
};

/// A key on the device, with all of the memory that its partitions need.
class DeviceKey {
public:
    DeviceKey(Queues& queues, KeySource source, const Tuning& tuning);

    [[nodiscard]] const Device& device() const { return queues_.device; }

    /// Enqueues all of a partition's work and waits for none of it. The witness's planes will be those of A, L, B1 if
    /// asked for, and B2.
    Slot& start(const PartitionView& partition, B1Sum b1);

    /// Waits for whatever is left of the slot's work, then frees it.
    void release(Slot& slot) noexcept;

private:
    [[nodiscard]] BaseSets witness_sets(B1Sum b1) const;
    Slot& take_slot();
    void enqueue_kernels(Slot& slot, const PartitionView& partition, B1Sum b1);

    Queues& queues_;
    const ScalarKernels& kernels_;
    Arena arena_;
    BaseIndex a_index_, b_index_, l_index_, h_index_;
    DeviceBases a_, b1_, b2_, l_, h_;
    DeviceArray<Scalar> witness_;
    Quotient quotient_;
    Msm msm_;
    std::mutex slots_mutex_;
    std::vector<Slot> slots_;
};

}  // namespace millrace::cuda

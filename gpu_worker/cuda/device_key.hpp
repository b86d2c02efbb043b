#pragma once

#include <mutex>
#include <optional>

#include "gpu_worker/cuda/key_memory.hpp"
#include "gpu_worker/cuda/partition_launcher.hpp"
#include "gpu_worker/cuda/pinned_segments.hpp"
#include "gpu_worker/cuda/queues.hpp"

namespace millrace::cuda {

/// What a `ProvingKey` on either curve gives the device.
struct KeySource {
    CurveId curve;
    std::uint64_t wires;
    NttPlan ntt;
    HostPoints a, b1, b2, l, h;
    SharedCopySource shared_copy;
    std::span<const std::int8_t> row_offsets = {};
};

/// A key on the device, with all of the memory that its partitions need.
class DeviceKey {
public:
    DeviceKey(Queues& queues, const KeySource& source, const Tuning& tuning);
    DeviceKey(const DeviceKey&) = delete;
    DeviceKey& operator=(const DeviceKey&) = delete;
    ~DeviceKey() { queues_.key_bytes -= plan_.device_bytes; }

    [[nodiscard]] const Device& device() const { return queues_.device; }
    [[nodiscard]] std::string description() const;

    [[nodiscard]] std::uint32_t joint_witnesses() const { return memory_->joint_witnesses; }

    /// As `PartitionLauncher::enqueue`, in a free slot.
    Slot& start(const PartitionView& partition, const WantedSums& wanted);

    /// Waits for whatever is left of the slot's work, then frees it.
    void release(Slot& slot) noexcept;

private:
    void load_bases(const Stream& stream, Part part, const HostPoints& points, const SharedCopySource& shared_copy);
    Slot& take_slot();

    Queues& queues_;
    MemoryPlan plan_;
    std::optional<KeyMemory> memory_;
    /// The streamed bases, which must outlive their pinning.
    std::vector<SharedCopy> copies_;
    PinnedSegments pinned_copies_;
    std::optional<PartitionLauncher> launcher_;
    std::mutex slots_mutex_;
    std::vector<Slot> slots_;
};

}  // namespace millrace::cuda

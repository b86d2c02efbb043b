#pragma once

#include <list>
#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/cuda/key_memory.hpp"
#include "gpu_worker/cuda/queues.hpp"
#include "gpu_worker/cuda/timeline.hpp"

namespace millrace::cuda {

/// Which of a witness's sums the device computes, besides the quotient's.
struct WantedSums {
    B1Sum b1 = B1Sum::skip;
    /// False if an earlier partition's pass has given them.
    bool of_witness = true;
    /// Other partitions, whose witnesses are summed in the same pass over the bases.
    std::span<const PartitionView> others = {};
};

/// What one partition has to itself, from its upload until its results have been read.
struct Slot {
    /// A graph of all of a partition's kernels, which serves any later one that is alike in these ways.
    struct Replay {
        struct Likeness {
            B1Sum b1;
            bool c_is_derived;
            std::uint64_t rows, wide_scalars;

            friend bool operator==(const Likeness&, const Likeness&) = default;
        } likeness;
        Graph graph;
        Windows witness_windows, quotient_windows;
    };

    std::size_t number;
    const Stream& compute;
    const KeyMemory::Lane& lane;
    Timeline times;
    PinnedMemory tasks, witness_planes, quotient_planes;
    Windows witness_windows{}, quotient_windows{};
    /// The one that was used last comes first.
    std::list<Replay> replays = {};
    bool taken = false;
};

/// Enqueues the work of one key's partitions, for one thread at a time.
class PartitionLauncher {
public:
    PartitionLauncher(Queues& queues, const KeyMemory& memory, const MemoryPlan& plan, CurveId curve);

    [[nodiscard]] Slot make_slot(std::size_t number) const;
    /// Held for a call of `enqueue`.
    [[nodiscard]] std::mutex& mutex() const { return is_small_ ? queues_.small_mutex : queues_.mutex; }
    /// It waits only if the streams are full. A witness's planes will be those of A, L, B1 if it is wanted, and B2, and
    /// the other witnesses' will follow. If this throws, nothing of the partition is left queued.
    void enqueue(Slot& slot, const PartitionView& partition, const WantedSums& wanted);

private:
    void enqueue_unguarded(Slot& slot, const PartitionView& partition, const WantedSums& wanted);
    void replay(Slot& slot, const PartitionView& partition, B1Sum b1);
    void enqueue_witness(const Stream& stream, Slot& slot, std::uint64_t wide_scalars, B1Sum b1);
    void enqueue_witnesses(Slot& slot, const PartitionView& partition, const WantedSums& wanted);
    void enqueue_quotient(const Stream& stream, Slot& slot, const PartitionView& partition);
    void keep_feed_behind(const Stream& stream);
    [[nodiscard]] std::uint64_t chunks() const {
        return ceil_divide<std::uint64_t>(memory_.a_index.scalars(), plan_.tuning.chunk_points);
    }
    /// A chunk need not start where a block does.
    [[nodiscard]] std::uint64_t chunk_blocks() const;
    [[nodiscard]] const SortAhead* sort_ahead() const { return is_small_ ? nullptr : &sort_ahead_; }

    Queues& queues_;
    const KeyMemory& memory_;
    const MemoryPlan& plan_;
    bool is_small_;
    const Stream& upload_;
    Staging staging_;
    BaseFeed witness_feed_, quotient_feed_;
    SortAhead sort_ahead_;
    Event vectors_free_;
};

}  // namespace millrace::cuda

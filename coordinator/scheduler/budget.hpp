#pragma once

#include "coordinator/scheduler/segment_pool.hpp"
#include "coordinator/scheduler/state.hpp"

namespace millrace::scheduler {

/// Accounts for the host's memory. Circuits' reservations come first; witnesses and the segment pool share the rest.
/// The rest always fits one partition of any admitted circuit, so no lease waits for ever.
class Budget {
public:
    explicit Budget(const State& state) : state_(state) {}

    [[nodiscard]] SegmentPool& pool() { return pool_; }
    [[nodiscard]] const SegmentPool& pool() const { return pool_; }
    /// Keys take host memory only on the CPU back end, so their cost is unknown until a prover has been ready.
    void note_prover(const std::string& device) { (device == cpu_device ? has_cpu_ : has_gpu_) = true; }
    [[nodiscard]] bool knows_provers() const { return has_cpu_ || has_gpu_; }

    [[nodiscard]] std::uint64_t used_bytes() const {
        return reserved_bytes() + task_room_bytes_ + pool_.size() * state_.settings.segment_bytes;
    }
    [[nodiscard]] std::uint64_t reserved_bytes() const;
    [[nodiscard]] std::uint64_t promised_bytes() const;
    [[nodiscard]] std::uint64_t partition_bytes(const Circuit& circuit) const;
    [[nodiscard]] std::uint64_t largest_partition_bytes() const;
    [[nodiscard]] static std::uint64_t host_bytes(const CircuitNeeds& needs, const Worker& worker);
    [[nodiscard]] std::uint64_t first_key_bytes(const Circuit& circuit) const;
    [[nodiscard]] std::uint64_t unloaded_key_bytes() const;

    [[nodiscard]] bool circuits_fit(const Circuit* newcomer, bool with_yielding, std::uint64_t freed_bytes = 0) const;
    [[nodiscard]] std::optional<Failure> check_fit_alone(const Circuit& circuit) const;
    /// Finds a job of this circuit with a partition that the whole budget is too small for.
    [[nodiscard]] std::optional<JobCancelled> find_oversized_job(const Circuit& circuit) const;
    [[nodiscard]] bool has_room_for_key(const Circuit& circuit, const Worker& worker) const;
    [[nodiscard]] bool outgrows_share(NodeId node, std::uint64_t count) const;

    /// These three take all the memory asked for, or none. `try_reserve` is for keys, matrices and copies.
    bool try_reserve(std::uint64_t bytes);
    bool try_admit_witness(const Circuit& circuit, const Turn& turn);
    std::optional<std::vector<SegmentId>> try_lease(const Turn& turn, NodeId node, std::uint64_t count);
    /// Keeps no more room for witnesses than they take now.
    void trim_task_room() { task_room_bytes_ = task_bytes(); }

private:
    [[nodiscard]] std::uint64_t task_bytes() const;
    [[nodiscard]] std::uint64_t critical_room_bytes() const;
    [[nodiscard]] std::uint64_t pool_capacity(std::uint64_t more_reserved_bytes = 0) const;
    [[nodiscard]] std::uint64_t footprint_bytes(const Circuit& circuit) const;

    const State& state_;
    SegmentPool pool_;
    /// The recent peak of `task_bytes`. The pool leaves this much free, so that it need not shrink for each task.
    std::uint64_t task_room_bytes_ = 0;
    bool has_cpu_ = false, has_gpu_ = false;
};

}  // namespace millrace::scheduler

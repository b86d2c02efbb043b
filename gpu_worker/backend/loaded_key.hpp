#pragma once

#include <any>
#include <functional>
#include <future>
#include <span>
#include "common/circuit/proof_bytes.hpp"
#include "common/formats/blinding.hpp"
#include "common/segment/layout.hpp"
#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// What a partition gave: a proof, or a batch's commitments.
struct ProofOutcome {
    /// Whether it passed its checks. One that did not is only for comparing with a second attempt.
    bool valid = false;
    ProofBytes proof;
    std::vector<Scalar> publics;
    std::vector<PhaseTime> phases;
    /// From the device turning to the partition until its sums were back. Assembly and verification come after.
    Activity::Instant started, ended;
    std::vector<Activity> activities;
    /// For a proof: the share of the domain in which a or b is more than a byte, at least.
    double wide_share = 0;
    /// False for a commitment that a solver asked of a proving key.
    bool is_proof = true;
};

/// A later partition, whose witness may be summed along with the one in hand.
struct UpcomingWork {
    std::vector<std::span<const std::byte>> segments;
    SegmentTag tag;
    /// It is dropped unkept if the witness was not summed.
    std::shared_ptr<std::promise<std::any>> sums;
};

/// One partition, as a worker gets it.
struct Work {
    std::span<const std::span<const std::byte>> segments;
    SegmentTag tag;
    Blinding blinding;
    /// Whether an earlier attempt has failed, so that no check may be left out.
    bool is_retry = false;
    /// Called as soon as the segments will not be read again.
    std::function<void()> on_input_read;
    /// Called before a check on the host, with the number of scalars that it takes.
    std::function<void(std::uint64_t scalars)> on_host_check;
    std::span<const UpcomingWork> upcoming = {};
    /// Valid if this partition was once an `UpcomingWork`.
    std::shared_future<std::any> earlier_sums = {};
    /// As in `PartitionView`.
    bool is_typical = true;
};

/// A key or a setup on one back end, which runs its circuit's operation.
class LoadedKey {
public:
    virtual ~LoadedKey() = default;
    /// Trusts nothing in the segments. A back end takes `depth()` such calls at once, from as many threads.
    virtual ProofOutcome run(const Work& work) = 0;

    [[nodiscard]] virtual JointLimits joint_limits() const { return {}; }
    [[nodiscard]] virtual bool is_derived() const { return false; }
    [[nodiscard]] virtual bool is_building_tables() const { return false; }
    /// How the back end holds it, for the log. Empty if it has only one way.
    [[nodiscard]] virtual std::string plan() const { return {}; }
};

}  // namespace millrace

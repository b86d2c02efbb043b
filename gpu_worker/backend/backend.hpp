#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "common/formats/kzg/kzg_setup.hpp"
#include "common/formats/proving_key.hpp"
#include "common/segment/batch_view.hpp"
#include "common/segment/partition_view.hpp"
#include "gpu_worker/backend/butterflies.hpp"

namespace millrace {

struct PhaseTime {
    std::string name;
    double ms;
};

/// Something that was done for a partition, and when by the host's monotonic clock.
struct Activity {
    using Instant = std::chrono::steady_clock::time_point;
    enum class Kind : std::uint8_t { upload, kernel, host };

    Kind kind;
    const char* name;
    Instant begin, end;
};

/// The sum over B's bases in G1 is needed only for a proof with a given r and s (see `Blinding`).
enum class B1Sum : std::uint8_t { skip, compute };

/// What a back end computes for one partition, with w the witness and h the quotient's scalars.
template <class Curve>
struct Sums {
    G1<Curve> a;   ///< sum of w_i A_i
    G1<Curve> b1;  ///< sum of w_i B1_i, or infinity if skipped
    G2<Curve> b2;  ///< sum of w_i B2_i
    G1<Curve> c;   ///< sum of w_i L_i, plus sum of h_i H_i
    std::vector<PhaseTime> phases;
    /// When the device turned to this partition. Until then it was waiting for its turn or its first bytes.
    Activity::Instant started;
    std::vector<Activity> activities;
};

/// The sums that need only a partition's witness.
template <class Curve>
struct WitnessSums {
    G1<Curve> a, l, b1;
    G2<Curve> b2;
};

/// A back end that streams a key's bases can sum several witnesses for the price of one reading.
struct JointLimits {
    std::uint32_t partitions = 1;
    /// In a larger partition the witness is not mostly bits, and its sums cost more than the reading.
    std::uint64_t partition_bytes = 0;
};

/// One partition on its way through a back end. Call `await_input`, then `await_sums`. Dropping it early waits
/// until nothing reads the segments.
template <class Curve>
class Computation {
public:
    virtual ~Computation() = default;

    /// Returns once the segments will not be read again.
    virtual void await_input() = 0;
    /// For the first of the `others` of `start_jointly`, in order. Those that it leaves out were not summed.
    virtual std::vector<WitnessSums<Curve>> await_other_sums() { return {}; }
    virtual Sums<Curve> await_sums() = 0;
};

/// A key held by a back end, with the memory that proving needs. It no longer reads the key's file, unless that is a
/// `lasting_file`, and must not outlive its back end.
template <class Curve>
class ResidentKey {
public:
    virtual ~ResidentKey() = default;

    /// The partition's sizes must fit the key, and it must outlive `await_input`. Thread-safe; a back end has at
    /// most `depth()` computations alive, over all of its keys.
    virtual std::unique_ptr<Computation<Curve>> start(const PartitionView& partition, B1Sum b1) = 0;
    [[nodiscard]] virtual JointLimits joint_limits() const { return {}; }
    /// The same as `start`, and it may also sum the witnesses of the `others`, which must outlive `await_input` too.
    virtual std::unique_ptr<Computation<Curve>> start_jointly(const PartitionView& partition, B1Sum b1,
                                                              std::span<const PartitionView> /*others*/) {
        return start(partition, b1);
    }
    /// The same as `start`, for a partition that was one of those others.
    virtual std::unique_ptr<Computation<Curve>> start_with(const PartitionView& partition, B1Sum b1,
                                                           const WitnessSums<Curve>& /*known*/) {
        return start(partition, b1);
    }

    /// Whether tables are being built, so that later partitions will be faster.
    [[nodiscard]] virtual bool is_building_tables() const { return false; }
    /// For people: how the key is held, if the back end had a choice.
    [[nodiscard]] virtual std::string plan() const { return {}; }
};

/// What a back end computes for one batch.
template <class Curve>
struct BatchSums {
    /// For each polynomial, the sum of its scalars times the setup's first points.
    std::vector<G1<Curve>> sums;
    /// As in `Sums`.
    std::vector<PhaseTime> phases;
    Activity::Instant started;
    std::vector<Activity> activities;
};

/// A KZG setup held by a back end, with the memory for any batch. It no longer reads the setup's file, and must not
/// outlive its back end.
template <class Curve>
class ResidentSetup {
public:
    virtual ~ResidentSetup() = default;

    /// No polynomial may be longer than the setup. Calls `on_input_read` once, as soon as the segments will not be read
    /// again. Thread-safe; each call counts as a computation against `depth()`.
    virtual BatchSums<Curve> commit(const BatchView& batch, const std::function<void()>& on_input_read) = 0;

    /// As in `ResidentKey`.
    [[nodiscard]] virtual std::string plan() const { return {}; }
};

/// NTTs and MSMs on one device. Failures are `Error`s: `Fault::memory` leaves it usable, `Fault::device` does not.
/// A key with points off the curve gives wrong sums, never a crash or a hang.
class Backend {
public:
    virtual ~Backend() = default;

    /// "cpu", or the GPU's UUID.
    [[nodiscard]] virtual std::string device() const = 0;
    /// For people: the device's model, and the instructions in use.
    [[nodiscard]] virtual std::string description() const = 0;
    /// How many partitions it takes at once.
    [[nodiscard]] virtual unsigned depth() const = 0;
    /// The log of the smallest domain on which a proof runs all of its kernels.
    [[nodiscard]] virtual unsigned self_test_log_size() const = 0;

    /// Prepares a whole mapped segment to be read, once. Thread-safe. The mapping must last until `unpin`, or
    /// until the back end is gone.
    virtual void pin(std::span<const std::byte> segment) = 0;
    virtual void unpin(std::span<const std::byte> segment) = 0;

    /// How much spare host memory it may use to go faster: none until told, and it gives back what it holds beyond a
    /// lower figure. Thread-safe.
    virtual void lend_memory(std::uint64_t /*bytes*/) {}

    /// Thread-safe, also while partitions run.
    virtual std::unique_ptr<ResidentKey<Bn254>> load(const ProvingKey<Bn254>& key) = 0;
    virtual std::unique_ptr<ResidentKey<Bls12381>> load(const ProvingKey<Bls12381>& key) = 0;
    virtual std::unique_ptr<ResidentSetup<Bn254>> load(const KzgSetup<Bn254>& setup) = 0;
    virtual std::unique_ptr<ResidentSetup<Bls12381>> load(const KzgSetup<Bls12381>& setup) = 0;

    /// Thread-safe. They do not count against `depth()`.
    virtual std::unique_ptr<Butterflies<Bn254>> make_butterflies(Bn254 curve) = 0;
    virtual std::unique_ptr<Butterflies<Bls12381>> make_butterflies(Bls12381 curve) = 0;
    /// How many threads, each with butterflies of its own, keep the device busy.
    [[nodiscard]] virtual unsigned butterfly_threads() const { return 4; }
};

}  // namespace millrace

#include "gpu_worker/cuda/resident_key.hpp"

#include <algorithm>

#include "gpu_worker/cuda/device_setup.hpp"

namespace millrace::cuda {
namespace {

template <class Result>
void report_times(const Timeline& times, Result& result) {
    result.phases = times.phases();
    result.activities = times.activities();
    result.started = std::find_if(result.activities.begin(), result.activities.end(), [](const Activity& each) {
                         return each.kind == Activity::Kind::kernel;
                     })->begin;
}

/// Combines the planes of one MSM after another.
class PlaneReader {
public:
    PlaneReader(const PinnedMemory& planes, const Windows& windows)
        : next_(planes.as<std::byte>()), windows_(windows) {}

    template <class Point>
    Point next() {
        const auto* planes = reinterpret_cast<const Point*>(next_);
        next_ += plane_count(windows_) * sizeof(Point);
        return combine_planes(windows_, planes);
    }

private:
    const std::byte* next_;
    Windows windows_;
};

template <class Curve>
class CudaComputation final : public Computation<Curve> {
public:
    CudaComputation(DeviceKey& key, const PartitionView& partition, const WantedSums& wanted,
                    const WitnessSums<Curve>* known = nullptr)
        : key_(key),
          b1_(wanted.b1),
          witness_count_(1 + wanted.others.size()),
          witnesses_(known != nullptr ? std::vector{*known} : std::vector<WitnessSums<Curve>>()),
          slot_(key.start(partition, wanted)) {}
    CudaComputation(const CudaComputation&) = delete;
    CudaComputation& operator=(const CudaComputation&) = delete;
    ~CudaComputation() override { key_.release(slot_); }

    void await_input() override {
        key_.device().select();
        slot_.times.await(Phase::upload);
    }

    std::vector<WitnessSums<Curve>> await_other_sums() override {
        await_witnesses();
        return {witnesses_.begin() + 1, witnesses_.end()};
    }

    Sums<Curve> await_sums() override {
        // The host finishes the witness's sums while the device works on the quotient's.
        await_witnesses();
        const WitnessSums<Curve>& own = witnesses_.front();
        Sums<Curve> sums{
            .a = own.a, .b1 = b1_ == B1Sum::compute ? own.b1 : G1<Curve>::infinity(), .b2 = own.b2, .c = own.l};

        slot_.times.await(Phase::msm_h);
        sums.c += PlaneReader(slot_.quotient_planes, slot_.quotient_windows).next<G1<Curve>>();
        report_times(slot_.times, sums);
        return sums;
    }

private:
    void await_witnesses() {
        key_.device().select();
        if (!witnesses_.empty()) return;
        slot_.times.await(Phase::msm_witness);
        PlaneReader planes(slot_.witness_planes, slot_.witness_windows);
        witnesses_.resize(witness_count_);
        for (WitnessSums<Curve>& sums : witnesses_) {
            sums.a = planes.next<G1<Curve>>();
            sums.l = planes.next<G1<Curve>>();
            sums.b1 = b1_ == B1Sum::compute ? planes.next<G1<Curve>>() : G1<Curve>::infinity();
            sums.b2 = planes.next<G2<Curve>>();
        }
    }

    DeviceKey& key_;
    B1Sum b1_;
    std::size_t witness_count_;
    std::vector<WitnessSums<Curve>> witnesses_;
    Slot& slot_;
};

template <class Curve>
KeySource source_of(const ProvingKey<Curve>& key, const Tuning& tuning) {
    const GroupKernels& g1 = g1_kernels(Curve::id);
    static const WireSet every_wire;
    const auto finite = [&](const WireSet& wires) { return key.omits_unused_wires ? &wires : nullptr; };
    return {.curve = Curve::id,
            .wires = key.wires,
            .ntt = plan_ntt(key.domain, tuning, key.basis),
            .a = {g1, key.a.bytes(), 0, key.done_with, finite(key.a_wires)},
            .b1 = {g1, key.b1.bytes(), 0, key.done_with, finite(key.b_wires)},
            .b2 = {g2_kernels(Curve::id), key.b2.bytes(), 0, key.done_with, finite(key.b_wires)},
            .l = {g1, key.l.bytes(), key.wires - key.l.size(), key.done_with,
                  key.basis == QuotientBasis::derivatives ? nullptr : finite(every_wire)},
            .h = {g1, key.h.bytes(), 0, key.done_with},
            .shared_copy = key.shared_copy,
            .row_offsets = key.row_offsets};
}

template <class Curve>
class CudaKey final : public ResidentKey<Curve> {
public:
    CudaKey(Queues& queues, const ProvingKey<Curve>& key, const Tuning& tuning)
        : key_(queues, source_of(key, tuning), tuning), size_(std::max<std::uint64_t>(key.wires, key.domain.size())) {}
    CudaKey(const CudaKey&) = delete;
    CudaKey& operator=(const CudaKey&) = delete;
    ~CudaKey() override { cudaSetDevice(key_.device().ordinal); }

    std::unique_ptr<Computation<Curve>> start(const PartitionView& partition, B1Sum b1) override {
        return start_jointly(partition, b1, {});
    }

    // A partition of bits takes about 4 bytes a wire, and a dense one 96.
    [[nodiscard]] JointLimits joint_limits() const override { return {key_.joint_witnesses(), 12 * size_ + 4096}; }

    std::unique_ptr<Computation<Curve>> start_jointly(const PartitionView& partition, B1Sum b1,
                                                      std::span<const PartitionView> others) override {
        others = others.first(std::min<std::size_t>(others.size(), key_.joint_witnesses() - 1));
        return std::make_unique<CudaComputation<Curve>>(key_, partition, WantedSums{b1, true, others});
    }

    std::unique_ptr<Computation<Curve>> start_with(const PartitionView& partition, B1Sum b1,
                                                   const WitnessSums<Curve>& known) override {
        // With no rows, nothing would be uploaded, and so there would be no end of the upload to await.
        if (partition[VectorId::a].size == 0) return start(partition, b1);
        return std::make_unique<CudaComputation<Curve>>(key_, partition, WantedSums{b1, false}, &known);
    }

    [[nodiscard]] std::string plan() const override { return key_.description(); }

private:
    DeviceKey key_;
    std::uint64_t size_;
};

template <class Curve>
class CudaSetup final : public ResidentSetup<Curve> {
public:
    CudaSetup(Queues& queues, const PinnedSegments& segments, const KzgSetup<Curve>& setup, const Tuning& tuning)
        : setup_(queues, segments, Curve::id, {g1_kernels(Curve::id), setup.points.bytes(), 0, setup.done_with},
                 setup.slice_points, tuning) {}

    BatchSums<Curve> commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
        const std::size_t polynomials = batch.lengths.size();
        const DeviceSetup::HeldSlot slot = setup_.start(batch);
        slot->times.await(Phase::upload);
        on_input_read();
        slot->times.await(Phase::msm);
        BatchSums<Curve> result;
        const auto* sums = slot->sums.as<G1<Curve>>();
        result.sums.assign(sums, sums + polynomials);
        report_times(slot->times, result);
        return result;
    }

    [[nodiscard]] std::string plan() const override { return setup_.description(); }

private:
    DeviceSetup setup_;
};

}  // namespace

template <class Curve>
std::unique_ptr<ResidentKey<Curve>> load_key(Queues& queues, const ProvingKey<Curve>& key, const Tuning& tuning) {
    return std::make_unique<CudaKey<Curve>>(queues, key, tuning);
}

template <class Curve>
std::unique_ptr<ResidentSetup<Curve>> load_setup(Queues& queues, const PinnedSegments& segments,
                                                 const KzgSetup<Curve>& setup, const Tuning& tuning) {
    return std::make_unique<CudaSetup<Curve>>(queues, segments, setup, tuning);
}

template std::unique_ptr<ResidentSetup<Bn254>> load_setup(Queues&, const PinnedSegments&, const KzgSetup<Bn254>&,
                                                          const Tuning&);
template std::unique_ptr<ResidentSetup<Bls12381>> load_setup(Queues&, const PinnedSegments&, const KzgSetup<Bls12381>&,
                                                             const Tuning&);
template std::unique_ptr<ResidentKey<Bn254>> load_key(Queues&, const ProvingKey<Bn254>&, const Tuning&);
template std::unique_ptr<ResidentKey<Bls12381>> load_key(Queues&, const ProvingKey<Bls12381>&, const Tuning&);

}  // namespace millrace::cuda

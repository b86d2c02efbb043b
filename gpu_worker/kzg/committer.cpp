#include "gpu_worker/kzg/committer.hpp"

#include <algorithm>
#include <optional>

#include "common/algebra/batch.hpp"
#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/os/shared_memory.hpp"
#include "common/segment/partition_shape.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/kzg/batch_check.hpp"

namespace millrace {
namespace {

template <class Curve>
class CurveCommitter final : public Committer {
public:
    CurveCommitter(Backend& backend, KzgSetup<Curve> setup)
        : setup_(std::move(setup)), resident_(backend.load(setup_)) {}

    ProofOutcome commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
        if (const std::uint32_t longest = *std::max_element(batch.lengths.begin(), batch.lengths.end());
            longest > setup_.points.size()) {
            fail(Fault::input, "a polynomial has {} scalars, but the setup has {} points", longest,
                 setup_.points.size());
        }
        PhaseClock before;
        std::optional<BatchCheck<Curve>> check;
        if (batch.check) {
            check.emplace(batch);
            before.end("combine");
        }
        BatchSums<Curve> sums = resident_->commit(batch, on_input_read);
        ProofOutcome outcome{.phases = before.phases(),
                             .started = sums.started,
                             .ended = std::chrono::steady_clock::now(),
                             .activities = std::move(sums.activities)};

        PhaseClock after;
        std::vector<G1Affine<Curve>> points(sums.sums.size());
        batch_to_affine<typename Curve::Fp>(sums.sums, points);
        outcome.proof = {Curve::id, encode_commitments<Curve>(points)};
        after.end("assemble", Activity::Kind::host);
        outcome.valid = points.size() == batch.lengths.size() &&
                        std::all_of(points.begin(), points.end(),
                                    [](const G1Affine<Curve>& point) { return point.is_on_curve(Curve::b1); }) &&
                        (!check || check->holds(setup_, points));
        after.end("verify", Activity::Kind::host);
        outcome.phases.insert(outcome.phases.end(), sums.phases.begin(), sums.phases.end());
        outcome.phases.insert(outcome.phases.end(), after.phases().begin(), after.phases().end());
        outcome.activities.insert(outcome.activities.end(), after.activities().begin(), after.activities().end());
        return outcome;
    }

    [[nodiscard]] std::string plan() const override { return resident_->plan(); }

private:
    KzgSetup<Curve> setup_;
    std::unique_ptr<ResidentSetup<Curve>> resident_;
};

/// Unlike a proof, a commitment does not show whether it is right. So the device is tried on the setup as it holds it.
template <class Fr>
bool passes_self_test(Backend& backend, Committer& committer, std::size_t points) {
    BatchView batch{.check = true};
    for (const std::size_t length : {37, 1, 6}) batch.lengths.push_back(std::min(length, points));
    const SharedMemory memory(SharedMemory::allocate("millrace-self-test", min_segment_bytes),
                              SharedMemory::Access::read_write);
    const std::span scalars(reinterpret_cast<Scalar*>(memory.writable_bytes().data()), batch.size().scalars);
    Fr value = -Fr::from_u64(3).inverse();
    for (Scalar& scalar : scalars) scalar = (value = value.square() + Fr::one()).to_int();
    batch.pieces.emplace_back(scalars);
    const Pinned pinned(backend, memory.bytes());
    return committer.commit(batch, [] {}).valid;
}

}  // namespace

template <class Curve>
std::unique_ptr<Committer> make_committer(Backend& backend, KzgSetup<Curve> setup) {
    const std::size_t points = setup.points.size();
    auto committer = std::make_unique<CurveCommitter<Curve>>(backend, std::move(setup));
    if (!passes_self_test<typename Curve::Fr>(backend, *committer, points))
        fail(Fault::device, "{} got a known {} commitment wrong", backend.description(), curve_name(Curve::id));
    return committer;
}

template std::unique_ptr<Committer> make_committer(Backend&, KzgSetup<Bn254>);
template std::unique_ptr<Committer> make_committer(Backend&, KzgSetup<Bls12381>);

}  // namespace millrace

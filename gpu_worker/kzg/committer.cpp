#include "gpu_worker/kzg/committer.hpp"

#include <algorithm>
#include <optional>

#include "common/algebra/batch.hpp"
#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/os/shared_memory.hpp"
#include "common/segment/partition_shape.hpp"
#include "gpu_worker/backend/phase_clock.hpp"
#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/kzg/blob_prover.hpp"

namespace millrace {
namespace {

template <class Curve>
class CurveCommitter final : public Committer {
public:
    CurveCommitter(Backend& backend, KzgSetup<Curve> setup) : setup_(backend, std::move(setup)) {
        if constexpr (Curve::id == CurveId::bls12_381) blobs_.emplace(backend, setup_);
    }

    ProofOutcome commit(const BatchView& batch, const std::function<void()>& on_input_read) override {
        check_fits(batch);
        return batch.parts.any() ? prove(batch, on_input_read) : commit_only(batch, on_input_read);
    }

    [[nodiscard]] std::string plan() const override { return setup_.resident().plan(); }

private:
    using Fr = typename Curve::Fr;

    void check_fits(const BatchView& batch) const {
        const KzgSetup<Curve>& setup = setup_.points();
        const auto [shortest, longest] = std::ranges::minmax(batch.lengths);
        // The self-test's few scalars are checked on the host, which takes any length.
        const bool needs_whole_blobs =
            setup.takes_blobs && (batch.parts.any() || longest > CheckedSetup<Curve>::few_points);
        if (longest > setup.points.size() || (needs_whole_blobs && shortest != blob_scalars))
            fail(Fault::input, "a polynomial has {} scalars, but the setup has {} points",
                 longest > setup.points.size() ? longest : shortest, setup.points.size());
        if (batch.parts.any() && (!setup.tau || (batch.parts.has(KzgParts::cell_proofs) && !setup.takes_blobs)))
            fail(Fault::input, "the setup lacks the points for these proofs");
        if (!std::ranges::all_of(batch.points, [](const Scalar& point) { return point < Fr::modulus(); }))
            fail(Fault::input, "a point to open at is past the modulus");
    }

    ProofOutcome commit_only(const BatchView& batch, const std::function<void()>& on_input_read) {
        PhaseClock before;
        std::optional<BatchCheck<Curve>> check;
        if (batch.check) {
            check.emplace(batch);
            before.end("combine");
        }
        BatchSums<Curve> sums = setup_.resident().commit(batch, on_input_read);
        ProofOutcome outcome{.phases = before.phases(),
                             .started = sums.started,
                             .ended = std::chrono::steady_clock::now(),
                             .activities = std::move(sums.activities)};

        PhaseClock after;
        const std::vector<G1Affine<Curve>> points = setup_.affine(sums.sums);
        outcome.proof = {Curve::id, encode_commitments<Curve>(points)};
        after.end("assemble", Activity::Kind::host);
        outcome.valid = points.size() == batch.lengths.size() &&
                        std::all_of(points.begin(), points.end(),
                                    [](const G1Affine<Curve>& point) { return point.is_on_curve(Curve::b1); }) &&
                        (!check || setup_.are_right(*check, points));
        after.end("verify", Activity::Kind::host);

        outcome.phases.insert(outcome.phases.end(), sums.phases.begin(), sums.phases.end());
        outcome.phases.insert(outcome.phases.end(), after.phases().begin(), after.phases().end());
        outcome.activities.insert(outcome.activities.end(), after.activities().begin(), after.activities().end());
        return outcome;
    }

    ProofOutcome prove(const BatchView& view, const std::function<void()>& on_input_read) {
        ProofOutcome outcome{.started = std::chrono::steady_clock::now()};
        PhaseClock clock;
        ProofBatch<Curve> batch(view);
        on_input_read();
        clock.end("combine", Activity::Kind::upload);
        if (batch.parts.has(KzgParts::opening)) {
            outcome.valid = open(batch, view.points, clock);
        } else if constexpr (Curve::id == CurveId::bls12_381) {
            outcome.valid = blobs_->prove(batch, clock);
        }
        outcome.proof = {Curve::id, std::move(batch.records)};
        outcome.phases = clock.phases();
        outcome.activities = clock.activities();
        outcome.ended = outcome.activities.back().begin;
        return outcome;
    }

    bool open(ProofBatch<Curve>& batch, std::span<const Scalar> points, PhaseClock& clock) const {
        const std::vector<G1Affine<Curve>> commitments = setup_.commit(batch.view());
        clock.end("msm", Activity::Kind::kernel);
        const auto openings = batch.open(setup_, commitments, [&](std::size_t i) { return Fr::from_int(points[i]); });
        clock.end("open", Activity::Kind::kernel);
        for (const Opening<Curve>& opening : openings) {
            batch.begin_record(opening.commitment);
            append_scalars(batch.records, std::array{opening.value.to_int()});
            batch.append({&opening.proof, 1});
        }
        const bool is_right = setup_.are_right(batch.check, commitments, openings);
        clock.end("verify", Activity::Kind::host);
        return is_right;
    }

    CheckedSetup<Curve> setup_;
    std::optional<BlobProver> blobs_;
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

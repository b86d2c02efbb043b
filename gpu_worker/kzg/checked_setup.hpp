#pragma once

#include "common/algebra/batch.hpp"
#include "common/base/error.hpp"
#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/kzg/batch_check.hpp"

namespace millrace {

/// A setup on a back end, with the means to tell whether that gave right results. Thread-safe.
template <class Curve>
class CheckedSetup {
public:
    using Point = G1Affine<Curve>;
    /// So short an MSM costs the host less than a pairing.
    static constexpr std::size_t few_points = 48;

    CheckedSetup(Backend& backend, KzgSetup<Curve> setup)
        : setup_(std::move(setup)), resident_(backend.load(setup_)), divider_(setup_.takes_blobs) {}

    [[nodiscard]] const KzgSetup<Curve>& points() const { return setup_; }
    [[nodiscard]] ResidentSetup<Curve>& resident() const { return *resident_; }
    [[nodiscard]] const Divider<Curve>& divider() const { return divider_; }

    [[nodiscard]] static std::vector<Point> affine(std::span<const G1<Curve>> sums) {
        std::vector<Point> points(sums.size());
        batch_to_affine<typename Curve::Fp>(sums, points);
        return points;
    }
    [[nodiscard]] std::vector<Point> commit(const BatchView& batch) const {
        return affine(resident_->commit(batch, [] {}).sums);
    }

    /// Whether the commitments are those of the batch, and the openings hold.
    [[nodiscard]] bool are_right(const BatchCheck<Curve>& check, std::span<const Point> commitments,
                                 std::vector<Opening<Curve>> openings = {}) const {
        const bool has_proofs = !openings.empty();
        if (!has_proofs && (!setup_.tau || check.longest() <= few_points)) return check.holds(setup_, commitments);

        const auto combined = check.open(commitments, divider_, [this](std::span<const Scalar> quotient) {
            return commit({{static_cast<std::uint32_t>(quotient.size())}, {quotient}}).at(0);
        });
        if (!combined) return !has_proofs && check.holds(setup_, commitments);
        openings.insert(openings.begin(), *combined);
        if (all_hold<Curve>(openings, setup_.tau.value())) return true;
        // Either the device is at fault, or the points are not powers of that tau, which commitments alone do not need.
        if (!has_proofs) return check.holds(setup_, commitments);
        check_powers(check.longest());
        return false;
    }

private:
    /// A setup for blobs was checked when it was read.
    void check_powers(std::size_t count) const {
        if (setup_.takes_blobs) return;
        const std::vector<Weight> weights = random_weights(count - 1);
        const G1<Curve> higher = parallel_combination(setup_.points.subspan(1, count - 1), weights),
                        lower = parallel_combination(setup_.points, weights);
        setup_.done_with(setup_.points.subspan(0, count).bytes());
        if (is_product<Curve>(higher, lower, setup_.tau.value())) return;
        fail(Fault::input,
             "the setup is damaged: its first {} points are not the powers of its tau in G2. Compare its hash with the "
             "ceremony's",
             count);
    }

    KzgSetup<Curve> setup_;
    std::unique_ptr<ResidentSetup<Curve>> resident_;
    Divider<Curve> divider_;
};

}  // namespace millrace

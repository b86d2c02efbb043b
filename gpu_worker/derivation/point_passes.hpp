#pragma once

#include <atomic>
#include <stop_token>

#include "gpu_worker/backend/backend.hpp"

namespace millrace {

/// How a derivation shares the host with proofs, and how far it has come. Any thread may use it.
struct DerivationControl {
    std::stop_token stop;
    /// Unless it is urgent, it starts no batch while this is true, and takes only CPU time that nobody else wants.
    std::function<bool()> is_device_busy = [] { return false; };
    std::atomic<bool> is_urgent = false;
    std::atomic<std::uint64_t> butterflies_done = 0, butterflies_in_all = 1;

    [[nodiscard]] unsigned percent() const {
        return std::min<std::uint64_t>(99, 100 * butterflies_done / butterflies_in_all);
    }
};

/// Passes over arrays of points, which the host cuts into batches for a back end's butterflies. Each throws
/// `Fault::job` once a stop has been asked for.
template <class Curve>
class PointPasses {
public:
    using Fr = typename Curve::Fr;
    using Point = G1Affine<Curve>;

    /// The butterflies from `first` on. Each low starts at infinity.
    struct Batch {
        std::uint64_t first;
        std::span<Point> lows, highs;
        std::span<Fr> factors;
    };
    using Visit = std::function<void(const Batch&)>;

    PointPasses(Backend& backend, DerivationControl& control);

    /// Batches run on several threads, in any order. `fill` gives a batch's operands, and `take` gets its results.
    void run(std::uint64_t count, const Visit& fill, const Visit& take);

    /// Multiplies point k by first + k step.
    void scale_by_multiples(std::span<Point> points, const Fr& first, const Fr& step);
    /// Multiplies point k by first base^k.
    void scale_by_powers(std::span<Point> points, const Fr& first, const Fr& base);
    /// Replaces point i by the sum over k of root^(i k) times point k. The root's order is the number of points.
    void transform(std::span<Point> points, const Fr& root);

    static void reverse_order(std::span<Point> points);

private:
    void scale(std::span<Point> points, const Visit& set_factors);
    void await_turn() const;

    DerivationControl& control_;
    bool is_on_cpu_;
    /// One for each thread.
    std::vector<std::unique_ptr<Butterflies<Curve>>> engines_;
};

extern template class PointPasses<Bn254>;
extern template class PointPasses<Bls12381>;

}  // namespace millrace

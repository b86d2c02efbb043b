#pragma once

#include <mutex>

#include "common/parallel/parallel.hpp"
#include "gpu_worker/backend/backend.hpp"
#include "gpu_worker/kzg/transforms.hpp"

namespace millrace {

/// Runs many small FFTs of points side by side, on a back end's butterflies. Thread-safe.
template <class Curve>
class PointTransforms {
public:
    explicit PointTransforms(Backend& backend) {
        while (engines_.size() < backend.butterfly_threads()) engines_.push_back(backend.make_butterflies(Curve{}));
    }

    /// Transforms each run of `transform.size()` points.
    void apply(const Transform<typename Curve::Fr>& transform, std::span<G1Affine<Curve>> points) {
        const std::lock_guard lock(mutex_);
        const std::size_t count = points.size() / 2, share = (count + engines_.size() - 1) / engines_.size();
        for (unsigned stage = 0; stage < transform.stages(); ++stage) {
            // Engines take butterflies in turn, so that each gets as many of the cheap twiddles.
            parallel_for(engines_.size(), [&](std::size_t engine) {
                for (std::size_t first = 0; first < share; first += engines_[engine]->batch_size())
                    run(transform, stage, points, engine, first);
            });
        }
    }

private:
    void run(const Transform<typename Curve::Fr>& transform, unsigned stage, std::span<G1Affine<Curve>> points,
             std::size_t engine, std::size_t first) {
        const std::size_t runs = points.size() / transform.size();
        std::vector<G1Affine<Curve>> lows, highs;
        std::vector<typename Curve::Fr> factors;
        std::vector<std::pair<std::size_t, std::size_t>> places;
        // Neighbours are the same butterfly of different runs, since they then share its twiddle's digits.
        for (std::size_t number = first * engines_.size() + engine;
             number < points.size() / 2 && places.size() < engines_[engine]->batch_size(); number += engines_.size()) {
            const auto [low, high, twiddle] = transform.butterfly(stage, number / runs);
            const std::size_t start = number % runs * transform.size();
            places.emplace_back(start + low, start + high);
            lows.push_back(points[start + low]);
            highs.push_back(points[start + high]);
            factors.push_back(twiddle);
        }
        engines_[engine]->run(lows, highs, factors);
        for (std::size_t i = 0; i < places.size(); ++i)
            std::tie(points[places[i].first], points[places[i].second]) = std::tie(lows[i], highs[i]);
    }

    std::mutex mutex_;
    std::vector<std::unique_ptr<Butterflies<Curve>>> engines_;
};

}  // namespace millrace

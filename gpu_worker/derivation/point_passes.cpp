#include "gpu_worker/derivation/point_passes.hpp"

#include <sched.h>
#include <future>
#include <thread>

#include "common/base/error.hpp"

namespace millrace {

template <class Curve>
PointPasses<Curve>::PointPasses(Backend& backend, DerivationControl& control)
    : control_(control), is_on_cpu_(backend.device() == "cpu") {
    while (engines_.size() < backend.butterfly_threads()) engines_.push_back(backend.make_butterflies(Curve{}));
}

template <class Curve>
void PointPasses<Curve>::await_turn() const {
    while (!control_.stop.stop_requested()) {
        if (control_.is_urgent || !control_.is_device_busy()) return;
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
    fail(Fault::job, "the derivation was stopped");
}

template <class Curve>
void PointPasses<Curve>::run(std::uint64_t count, const Visit& fill, const Visit& take) {
    const std::uint64_t size = std::min<std::uint64_t>(count, engines_.front()->batch_size());
    std::atomic<std::uint64_t> next = 0;
    // A thread cannot get its priority back, so each pass has new ones.
    const auto work = [&](Butterflies<Curve>* engine) {
        const sched_param no_priority{};
        // A thread that has no priority must not hold a lock in a GPU's driver.
        if (is_on_cpu_ && !control_.is_urgent) sched_setscheduler(0, SCHED_IDLE, &no_priority);
        std::vector<Point> lows, highs(size);
        std::vector<Fr> factors(size);
        try {
            for (std::uint64_t first = 0; (first = next.fetch_add(size)) < count;) {
                await_turn();
                lows.assign(std::min(size, count - first), Point::infinity());
                const Batch batch{first, lows, std::span(highs).first(lows.size()),
                                  std::span(factors).first(lows.size())};
                fill(batch);
                engine->run(batch.lows, batch.highs, batch.factors);
                take(batch);
                control_.butterflies_done += lows.size();
            }
        } catch (...) {
            next = count;
            throw;
        }
    };
    std::vector<std::future<void>> threads;
    while (threads.size() < engines_.size() && threads.size() * size < count)
        threads.push_back(std::async(std::launch::async, work, engines_[threads.size()].get()));
    for (std::future<void>& thread : threads) thread.get();
}

template <class Curve>
void PointPasses<Curve>::scale(std::span<Point> points, const Visit& set_factors) {
    run(
        points.size(),
        [&](const Batch& batch) {
            std::copy_n(&points[batch.first], batch.highs.size(), batch.highs.begin());
            set_factors(batch);
        },
        [&](const Batch& batch) { std::copy(batch.lows.begin(), batch.lows.end(), &points[batch.first]); });
}

template <class Curve>
void PointPasses<Curve>::scale_by_multiples(std::span<Point> points, const Fr& first, const Fr& step) {
    scale(points, [&](const Batch& batch) {
        Fr next = first + step * Fr::from_u64(batch.first);
        for (Fr& factor : batch.factors) factor = std::exchange(next, next + step);
    });
}

template <class Curve>
void PointPasses<Curve>::scale_by_powers(std::span<Point> points, const Fr& first, const Fr& base) {
    scale(points, [&](const Batch& batch) {
        Fr next = first * power(base, batch.first);
        for (Fr& factor : batch.factors) factor = std::exchange(next, next * base);
    });
}

template <class Curve>
void PointPasses<Curve>::reverse_order(std::span<Point> points) {
    for (std::uint64_t i = 0; i < points.size(); ++i) {
        if (const std::uint64_t other = reversed_bits(i, std::countr_zero(points.size())); i < other)
            std::swap(points[i], points[other]);
    }
}

template <class Curve>
void PointPasses<Curve>::transform(std::span<Point> points, const Fr& root) {
    reverse_order(points);
    for (std::uint64_t half = 1; half < points.size(); half *= 2) {
        // Butterflies with the same twiddle are numbered together, since they share its digits.
        const std::uint64_t blocks = points.size() / (2 * half);
        const auto low_of = [=](std::uint64_t butterfly) { return butterfly % blocks * 2 * half + butterfly / blocks; };
        const Fr step = power(root, blocks);
        const auto fill = [&](const Batch& batch) {
            Fr twiddle = power(step, batch.first / blocks);
            for (std::size_t i = 0; i < batch.lows.size(); ++i) {
                const std::uint64_t low = low_of(batch.first + i);
                if (i > 0 && low < half) twiddle *= step;
                batch.lows[i] = points[low];
                batch.highs[i] = points[low + half];
                batch.factors[i] = twiddle;
            }
        };
        run(points.size() / 2, fill, [&](const Batch& batch) {
            for (std::size_t i = 0; i < batch.lows.size(); ++i) {
                const std::uint64_t low = low_of(batch.first + i);
                points[low] = batch.lows[i];
                points[low + half] = batch.highs[i];
            }
        });
    }
}

template class PointPasses<Bn254>;
template class PointPasses<Bls12381>;

}  // namespace millrace

#include "gpu_worker/cpu/batch_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <tuple>

#include "gpu_worker/cpu/table_plan.hpp"

namespace millrace {
namespace {

using Kind = BucketMethod::Kind;

/// Past this, a thread's buckets outgrow its share of the cache.
constexpr unsigned max_log_buckets = 16;
/// Doublings do not run in lanes.
constexpr double doubling_cost = 1.6;
/// The smallest piece that is worth a thread, and the largest that others should wait for at the end.
constexpr double min_piece_cost = 4096, max_piece_cost = 1 << 17;
constexpr unsigned pieces_per_thread = 4;

unsigned divide_up(unsigned count, unsigned divisor) { return (count + divisor - 1) / divisor; }

/// A bucket's first point is free and its reduction takes two additions. An empty one is only passed over. Then come
/// the running sums over the grid's sides.
double set_cost(double digits, unsigned log_buckets) {
    const double buckets = 1U << log_buckets;
    return digits + digits * buckets / (digits + buckets) + buckets / 32 + 8 * std::sqrt(buckets);
}

}  // namespace

TableShape TableShape::with_fixed_windows(std::uint32_t points) {
    const auto cost = [&](unsigned width) {
        return set_cost(static_cast<double>(TableShape{points, width}.multiples()), width - 1);
    };
    unsigned best = 2;
    for (unsigned width = best; width <= max_log_buckets + 1; ++width) {
        if (cost(width) < cost(best)) best = width;
    }
    return {points, best};
}

unsigned TableShape::multiples_per_point() const { return divide_up(TablePlan::scalar_bits, stride); }

double TableShape::cost_to_fill() const {
    constexpr double inversion_cost = 16;
    return (doubling_cost * points + inversion_cost) * (multiples_per_point() - 1) * stride;
}

BucketMethod best_method(const PolynomialShape& polynomial, std::span<const TableShape> tables, unsigned threads) {
    BucketMethod best;
    double least_time = std::numeric_limits<double>::infinity();
    const auto consider = [&](BucketMethod method, double digits_per_term) {
        const double digits = digits_per_term * polynomial.terms / method.sets;
        // Cutting by points repeats the reduction, so try only the cuts that just fill a few turns of all threads.
        for (unsigned turns = 1; turns <= (threads == 1 ? 1 : pieces_per_thread); ++turns) {
            method.parts = std::max(1U, turns * threads / method.sets);
            const double each = set_cost(digits / method.parts, method.log_buckets());
            const double doublings = doubling_cost * (method.sets - 1) * method.width;
            method.cost = method.parts * (method.sets * each + doublings);
            const double time = divide_up(method.sets * method.parts, threads) * each + doublings;
            if (time >= least_time) continue;
            least_time = time;
            best = method;
        }
    };
    // Signed digits need one bit more than a magnitude has.
    const unsigned bits = polynomial.mean_bits + 1;
    for (unsigned width = 1; width <= max_log_buckets + 1; ++width) {
        consider({Kind::separate_windows, 0, width, divide_up(polynomial.max_bits + 1, width)}, divide_up(bits, width));
    }
    for (unsigned index = 0; index < tables.size(); ++index) {
        const TableShape& table = tables[index];
        if (table.points < polynomial.length) continue;
        if (!table.has_every_bit()) {
            consider({Kind::shared_windows, index, table.stride, 1}, divide_up(bits, table.stride));
            continue;
        }
        // On average one more bit is skipped after each window, and the last is half used.
        for (unsigned width = 2; width <= max_log_buckets + 2; ++width) {
            consider({Kind::sliding_windows, index, width, 1}, std::max(1.0, bits / (width + 1.0) + 0.5));
        }
    }
    return best;
}

std::vector<BatchPiece> plan_batch(std::span<const PolynomialShape> polynomials, std::span<const TableShape> tables,
                                   unsigned threads) {
    std::vector<BucketMethod> methods(polynomials.size());
    double total_cost = 0;
    for (std::size_t index = 0; index < polynomials.size(); ++index) {
        if (polynomials[index].terms > 0) methods[index] = best_method(polynomials[index], tables);
        total_cost += methods[index].cost;
    }
    const double share = total_cost / threads;
    const double piece_cost =
        std::clamp(threads == 1 ? share : share / pieces_per_thread, min_piece_cost, max_piece_cost);
    // One polynomial's pieces are equal. Those of several are not, and must be smaller to even out.
    const double cost_per_thread =
        std::max(min_piece_cost, polynomials.size() == 1 || threads == 1 ? share : share / 2);

    std::vector<BatchPiece> pieces;
    // Short polynomials join the last piece with their method, and so share its inversions.
    std::map<std::tuple<Kind, unsigned, unsigned, unsigned>, std::size_t> open_pieces;
    for (std::uint32_t index = 0; index < polynomials.size(); ++index) {
        if (polynomials[index].terms == 0) continue;
        // Rounded up, unless it is barely over.
        const auto own_threads = static_cast<unsigned>(methods[index].cost / cost_per_thread + 0.9);
        const BucketMethod method =
            own_threads > 1 ? best_method(polynomials[index], tables, own_threads) : methods[index];
        if (method.parts == 1 && method.cost <= piece_cost) {
            const auto [open, is_new] = open_pieces.try_emplace({method.kind, method.table, method.width, method.sets});
            if (is_new || pieces[open->second].cost + method.cost > piece_cost) {
                open->second = pieces.size();
                pieces.push_back({method, {}, 0, method.sets, 0, 0});
            }
            pieces[open->second].polynomials.push_back(index);
            pieces[open->second].cost += method.cost;
            continue;
        }
        const double cost_per_set = method.cost / method.parts / method.sets;
        const auto step = static_cast<unsigned>(std::max(1.0, piece_cost / cost_per_set));
        for (unsigned part = 0; part < method.parts; ++part) {
            for (unsigned first = 0; first < method.sets; first += step) {
                const unsigned end = std::min(method.sets, first + step);
                pieces.push_back({method, {index}, first, end, part, cost_per_set * (end - first)});
            }
        }
    }
    std::stable_sort(pieces.begin(), pieces.end(), [](const auto& a, const auto& b) { return a.cost > b.cost; });
    return pieces;
}

}  // namespace millrace

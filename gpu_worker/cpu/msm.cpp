#include "gpu_worker/cpu/msm.hpp"

#include <algorithm>

namespace millrace {

void DivisibleSum::compute(std::span<DivisibleSum* const> sums, unsigned threads) {
    // Cutting a window by its bases repeats the bucket reduction, so cut only until each thread has a few pieces.
    constexpr double pieces_per_thread = 4, min_cost = 4096;
    double total_cost = 0;
    for (const DivisibleSum* sum : sums) total_cost += sum->rough_cost();
    const double max_cost = std::max(min_cost, threads == 1 ? total_cost : total_cost / (threads * pieces_per_thread));

    std::vector<Piece> pieces;
    for (DivisibleSum* sum : sums) sum->cut(max_cost, pieces);
    std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.cost > b.cost; });
    parallel_for(pieces.size(), [&](std::size_t i) { pieces[i].run(); });
}

}  // namespace millrace

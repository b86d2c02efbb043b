#include "gpu_worker/cpu/msm.hpp"

#include <algorithm>

namespace millrace {

void WindowedSum::compute(std::span<WindowedSum* const> sums, unsigned threads) {
    // Cutting a window by its bases repeats the bucket reduction, so cut only until each thread has a few pieces.
    constexpr double typical_width = 14, pieces_per_thread = 4, min_bases = 2048;
    double total_cost = 0;
    for (const WindowedSum* sum : sums) {
        for (const TermClass& terms : sum->classes_) {
            total_cost +=
                sum->addition_cost_ * static_cast<double>(terms.bases.size()) * (1 + terms.max_bits / typical_width);
        }
    }
    const double max_cost = threads == 1 ? total_cost : total_cost / (threads * pieces_per_thread);

    struct Piece {
        double cost;
        WindowedSum* sum;
        std::size_t window;
    };
    std::vector<Piece> pieces;
    for (WindowedSum* sum : sums) {
        const auto max_bases = static_cast<std::size_t>(std::max(min_bases, max_cost / sum->addition_cost_));
        sum->windows_ = plan_windows(sum->classes_, max_bases);
        sum->expect_windows(sum->windows_.size());
        for (std::size_t i = 0; i < sum->windows_.size(); ++i) {
            pieces.push_back({sum->windows_[i].cost() * sum->addition_cost_, sum, i});
        }
    }
    std::stable_sort(pieces.begin(), pieces.end(), [](const Piece& a, const Piece& b) { return a.cost > b.cost; });
    parallel_for(pieces.size(), [&](std::size_t i) { pieces[i].sum->sum_window(pieces[i].window); });
}

}  // namespace millrace

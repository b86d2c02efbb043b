#pragma once

#include <atomic>
#include <stop_token>

#include "common/algebra/batch.hpp"
#include "gpu_worker/cpu/bases.hpp"
#include "gpu_worker/cpu/point_multiples.hpp"
#include "gpu_worker/cpu/table_plan.hpp"

namespace millrace {

/// Points worked out ahead for a resident key's MSM. They change how long a sum takes, never what it is.
template <class F>
class MsmTables {
public:
    /// Throws `Fault::memory`. Nothing is computed until `fill`.
    explicit MsmTables(TablePlan plan)
        : plan_(std::move(plan)),
          multiples_(multiple_memory_.take(plan_.wide_bases.size() * plan_.window_count)),
          subset_sums_(subset_memory_.take(plan_.group_count() * TablePlan::subsets_per_group)),
          finite_subsets_(plan_.group_count()) {}

    [[nodiscard]] const TablePlan& plan() const { return plan_; }

    /// Point i * window_count + w is wide base i times 2^(w * width).
    [[nodiscard]] std::span<const Affine<F>> multiples() const { return multiples_; }

    /// The sum of the group's bases whose bits are set in `subset`, or null if that is infinity.
    [[nodiscard]] const Affine<F>* subset_sum(std::size_t group, unsigned subset) const {
        if ((finite_subsets_[group] >> subset & 1) == 0) return nullptr;
        return &subset_sums_[group * TablePlan::subsets_per_group + subset - 1];
    }

    [[nodiscard]] bool ready() const { return chunks_done_ == chunk_count(); }
    /// Whether a filler has run out of memory, so that they never will be.
    [[nodiscard]] bool abandoned() const { return abandoned_; }

    /// Computes until the tables are ready or a stop is asked for. Any number of threads may share the work.
    /// A stop takes little CPU time, as such a thread may get hardly any; the tables then never become ready.
    void fill(const Bases<F>& bases, const std::stop_token& stop) {
        try {
            for (std::size_t chunk = chunks_begun_++; chunk < chunk_count(); chunk = chunks_begun_++) {
                if (chunk * chunk_size < plan_.wide_bases.size()) fill_multiples(bases, chunk * chunk_size, stop);
                if (chunk * chunk_size < plan_.group_count()) fill_subset_sums(bases, chunk * chunk_size, stop);
                if (stop.stop_requested()) return;
                ++chunks_done_;
            }
        } catch (const std::exception&) {
            abandoned_ = true;
        }
    }

private:
    static constexpr std::size_t chunk_size = 256;

    [[nodiscard]] std::size_t chunk_count() const {
        return (std::max(plan_.wide_bases.size(), plan_.group_count()) + chunk_size - 1) / chunk_size;
    }

    void fill_multiples(const Bases<F>& bases, std::size_t first, const std::stop_token& stop) {
        std::vector<Affine<F>> points(std::min(chunk_size, plan_.wide_bases.size() - first));
        for (std::size_t i = 0; i < points.size(); ++i) points[i] = bases.point(plan_.wide_bases[first + i]);
        fill_point_multiples(std::move(points), plan_.width, plan_.window_count,
                             &multiples_[first * plan_.window_count], stop);
    }

    void fill_subset_sums(const Bases<F>& bases, std::size_t first, const std::stop_token& stop) {
        constexpr unsigned subsets = TablePlan::subsets_per_group;
        std::vector<Xyzz<F>> sums;
        for (std::size_t group = first; group < std::min(first + chunk_size, plan_.group_count()); ++group) {
            if (stop.stop_requested()) return;
            Xyzz<F> sum[subsets + 1] = {};
            for (unsigned subset = 1; subset <= subsets; ++subset) {
                const std::uint32_t base = plan_.bit_bases[group * TablePlan::group_size + std::countr_zero(subset)];
                sum[subset] = sum[subset & (subset - 1)] + bases.point(base);
                finite_subsets_[group] |= sum[subset].is_infinity() ? 0 : 1 << subset;
                sums.push_back(sum[subset]);
            }
        }
        batch_to_affine<F>(sums, subset_sums_.subspan(first * subsets, sums.size()));
    }

    TablePlan plan_;
    HostBuffer<Affine<F>> multiple_memory_, subset_memory_;
    std::span<Affine<F>> multiples_, subset_sums_;
    std::vector<std::uint16_t> finite_subsets_;
    std::atomic<std::size_t> chunks_begun_ = 0, chunks_done_ = 0;
    std::atomic<bool> abandoned_ = false;
};

}  // namespace millrace

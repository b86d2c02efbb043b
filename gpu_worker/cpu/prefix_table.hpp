#pragma once

#include <atomic>

#include "gpu_worker/cpu/batch_plan.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/point_multiples.hpp"

namespace millrace {

/// Multiples of a setup's first points. They change how long a sum takes, never what it is.
template <class F>
class PrefixTable {
public:
    /// Throws `Fault::memory`. Nothing is computed until `fill`.
    explicit PrefixTable(TableShape shape) : shape_(shape), multiples_(memory_.take(shape.multiples())) {}

    [[nodiscard]] const TableShape& shape() const { return shape_; }
    /// Element i * multiples_per_point + j is point i times 2^(j * stride).
    [[nodiscard]] std::span<const Affine<F>> multiples() const { return multiples_; }
    [[nodiscard]] bool ready() const { return points_done_ == shape_.points; }

    /// As `MsmTables::fill`.
    void fill(std::span<const Affine<F>> points, const std::stop_token& stop) {
        const unsigned per_point = shape_.multiples_per_point();
        for (std::size_t first = 0; (first = points_begun_.fetch_add(chunk_points)) < shape_.points;) {
            const auto chunk = points.subspan(first, std::min(chunk_points, shape_.points - first));
            fill_point_multiples<F>({chunk.begin(), chunk.end()}, shape_.stride, per_point,
                                    &multiples_[first * per_point], stop);
            if (stop.stop_requested()) return;
            points_done_ += chunk.size();
        }
    }

private:
    static constexpr std::size_t chunk_points = 128;

    TableShape shape_;
    HostBuffer<Affine<F>> memory_;
    std::span<Affine<F>> multiples_;
    std::atomic<std::size_t> points_begun_ = 0, points_done_ = 0;
};

template <class F>
using PrefixTables = std::vector<std::shared_ptr<const PrefixTable<F>>>;

template <class F>
std::vector<TableShape> shapes_of(const PrefixTables<F>& tables) {
    std::vector<TableShape> shapes;
    for (const auto& table : tables) shapes.push_back(table->shape());
    return shapes;
}

}  // namespace millrace

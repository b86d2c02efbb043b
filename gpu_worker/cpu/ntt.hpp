#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "common/algebra/domain.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"

namespace millrace {

/// How a transform is cut so that each piece stays in a core's cache.
struct NttTiling {
    /// The last stages run in place on blocks of this many elements.
    unsigned log_leaf = 10;
    /// The others run this many at a time on a copied tile, of as many rows by `2^log_columns` elements.
    unsigned max_stages = 8;
    unsigned log_columns = 4;
};

/// Takes a polynomial's values on a domain to its values on the domain's coset, with two NTTs and no reordering.
///
/// Both transforms use the domain's root, and so one table. The first then leaves coefficient -k where an inverse
/// would leave k, and the second ends with the coset's points in reverse: see `position_of`. The work is linear, so
/// values keep whichever form they came in, plain or Montgomery.
template <class Fr>
class CosetExtension {
public:
    explicit CosetExtension(const Domain<Fr>& domain, const NttTiling& tiling = {})
        : log_size_(domain.log_size),
          log_leaf_(std::min(tiling.log_leaf, log_size_)),
          log_columns_(std::min(tiling.log_columns, log_leaf_)) {
        const unsigned upper = log_size_ - log_leaf_;
        const unsigned pass_count = (upper + tiling.max_stages - 1) / tiling.max_stages;
        for (unsigned index = 0, first = 0; index < pass_count; first += passes_[index++].stages) {
            passes_.push_back({first, (upper + index) / pass_count});
        }
        const unsigned log_twiddles = std::max(log_size_, 1U) - 1;
        twiddles_ = twiddle_memory_.take(std::size_t{1} << log_twiddles);
        fill_reversed_powers(twiddles_, Fr::one(), domain.root);

        // Place p holds n times coefficient n - reverse(p), which needs shift^(n - reverse(p)) / n. Place 0 holds
        // coefficient 0.
        const Fr unshift = domain.shift.inverse();
        first_scale_ = Fr::from_u64(domain.size()).inverse();
        scale_of_leaf_.resize(std::size_t{1} << upper);
        scale_in_leaf_.resize(std::size_t{1} << log_leaf_);
        fill_reversed_powers(scale_of_leaf_, first_scale_ * power(domain.shift, domain.size()), unshift);
        fill_reversed_powers(scale_in_leaf_, Fr::one(), power(unshift, Limb{1} << upper));
    }

    [[nodiscard]] std::size_t size() const { return std::size_t{1} << log_size_; }

    /// Where `extend` leaves the value at shift * root^index.
    [[nodiscard]] std::size_t position_of(std::size_t index) const { return -index & (size() - 1); }

    /// Each vector has the value at root^i in place i.
    void extend(std::span<const std::span<Fr>> vectors) const {
        for (const Pass& pass : passes_) run_pass<Direction::split>(vectors, pass);
        parallel_for(scale_of_leaf_.size(), [&](std::size_t leaf) { run_leaf(vectors, leaf); });
        for (std::size_t i = passes_.size(); i-- > 0;) run_pass<Direction::merge>(vectors, passes_[i]);
    }

private:
    /// Splitting goes from natural to bit-reversed order. Merging is its transpose, and goes back.
    enum class Direction { split, merge };

    struct Pass {
        unsigned first_stage, stages;
    };

    /// powers[i] = first * base^reverse(i), reversing as many bits as index the table.
    static void fill_reversed_powers(std::span<Fr> powers, const Fr& first, Fr base) {
        std::vector<Fr> steps;
        for (std::size_t filled = 1; filled < powers.size(); filled *= 2, base = base.square()) steps.push_back(base);
        powers[0] = first;
        for (std::size_t filled = 1; filled < powers.size(); filled *= 2, steps.pop_back()) {
            parallel_ranges(filled, 4096, [&](std::size_t begin, std::size_t end) {
                for (std::size_t i = begin; i < end; ++i) powers[filled + i] = powers[i] * steps.back();
            });
        }
    }

    /// The butterflies of one block, all with twiddle `block`.
    template <Direction direction>
    void butterflies(Fr* low, std::size_t half, std::size_t block) const {
        Fr* const high = low + half;
        const Fr& twiddle = twiddles_[block];
        for (std::size_t i = 0; i < half; ++i) {
            const Fr y = direction == Direction::split && block != 0 ? high[i] * twiddle : high[i];
            const Fr difference = low[i] - y;
            low[i] += y;
            high[i] = direction == Direction::merge && block != 0 ? difference * twiddle : difference;
        }
    }

    /// `stages` stages on `values`, which is block number `block` of the first of them.
    template <Direction direction>
    void run_stages(std::span<Fr> values, unsigned stages, std::size_t block) const {
        for (unsigned step = 0; step < stages; ++step) {
            const unsigned stage = direction == Direction::split ? step : stages - 1 - step;
            const std::size_t length = values.size() >> stage;
            for (std::size_t part = 0; part < std::size_t{1} << stage; ++part) {
                butterflies<direction>(&values[part * length], length / 2, (block << stage) + part);
            }
        }
    }

    /// Rows a power of two apart would fight for a few cache sets, hence the copy.
    template <Direction direction>
    void run_pass(std::span<const std::span<Fr>> vectors, const Pass& pass) const {
        const std::size_t rows = std::size_t{1} << pass.stages, columns = std::size_t{1} << log_columns_;
        const std::size_t stride = size() >> (pass.first_stage + pass.stages);
        const std::size_t tiles_per_block = stride / columns, tiles_per_vector = size() / (rows * columns);
        const std::size_t grain = std::max<std::size_t>(1, 4096 / (rows * columns));
        parallel_ranges(vectors.size() * tiles_per_vector, grain, [&](std::size_t begin, std::size_t end) {
            static thread_local HostBuffer<Fr> tile_memory;
            const std::span<Fr> tile = tile_memory.take(rows * columns);
            for (std::size_t index = begin; index < end; ++index) {
                const std::size_t block = index % tiles_per_vector / tiles_per_block;
                Fr* const corner =
                    &vectors[index / tiles_per_vector][block * rows * stride + index % tiles_per_block * columns];
                for (std::size_t row = 0; row < rows; ++row)
                    std::copy_n(corner + row * stride, columns, &tile[row * columns]);
                run_stages<direction>(tile, pass.stages, block);
                for (std::size_t row = 0; row < rows; ++row)
                    std::copy_n(&tile[row * columns], columns, corner + row * stride);
            }
        });
    }

    /// The end of the first transform, the scaling and the start of the second, in one visit.
    void run_leaf(std::span<const std::span<Fr>> vectors, std::size_t leaf) const {
        static thread_local HostBuffer<Fr> scale_memory;
        const std::span<Fr> scale = scale_memory.take(scale_in_leaf_.size());
        for (std::size_t i = 0; i < scale.size(); ++i) scale[i] = scale_of_leaf_[leaf] * scale_in_leaf_[i];
        if (leaf == 0) scale[0] = first_scale_;
        for (const std::span<Fr> vector : vectors) {
            const std::span<Fr> values = vector.subspan(leaf << log_leaf_, scale.size());
            run_stages<Direction::split>(values, log_leaf_, leaf);
            for (std::size_t i = 0; i < scale.size(); ++i) values[i] *= scale[i];
            run_stages<Direction::merge>(values, log_leaf_, leaf);
        }
    }

    unsigned log_size_, log_leaf_, log_columns_;
    std::vector<Pass> passes_;
    HostBuffer<Fr> twiddle_memory_;
    /// root^reverse(i): the twiddle of block i, at every stage.
    std::span<Fr> twiddles_;
    std::vector<Fr> scale_of_leaf_, scale_in_leaf_;
    Fr first_scale_;
};

}  // namespace millrace

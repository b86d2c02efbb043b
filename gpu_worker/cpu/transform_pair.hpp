#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <span>
#include <vector>

#include "common/algebra/domain.hpp"
#include "common/parallel/parallel.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/ntt_tiles.hpp"

namespace millrace {

/// How a transform is cut so that each piece stays in a core's cache.
struct NttTiling {
    /// The last stages run on blocks of this many neighbouring elements.
    unsigned log_leaf = 6;
    /// The others run this many at a time, on tiles of as many rows by `2^log_columns` elements.
    unsigned max_stages = 8;
    unsigned log_columns = 5;
};

/// powers[i] = first * base^reverse(i), reversing as many bits as index the table.
template <class Fr>
void fill_reversed_powers(std::span<Fr> powers, const Fr& first, Fr base) {
    std::vector<Fr> steps;
    for (std::size_t filled = 1; filled < powers.size(); filled *= 2, base = base.square()) steps.push_back(base);
    powers[0] = first;
    for (std::size_t filled = 1; filled < powers.size(); filled *= 2, steps.pop_back()) {
        parallel_ranges(filled, 4096, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) powers[filled + i] = powers[i] * steps.back();
        });
    }
}

/// Two NTTs with a scaling between them, and no reordering: from a polynomial's values on a domain to its
/// coefficients, and from those to values again.
///
/// Both transforms use the domain's root, and so one table. The first then leaves coefficient -k where an inverse
/// would leave k, and the second ends with the points in reverse: see `position_of`. The work is linear, so
/// values keep whichever form they came in, plain or Montgomery.
template <class Fr>
class TransformPair {
public:
    [[nodiscard]] std::size_t size() const { return std::size_t{1} << log_size_; }

    /// Where the value for root^index ends up.
    [[nodiscard]] std::size_t position_of(std::size_t index) const { return -index & (size() - 1); }

protected:
    /// Works in `lanes` unless they are null or the domain cannot fill them.
    TransformPair(const Domain<Fr>& domain, const NttKernels<Fr>* lanes, const NttTiling& tiling)
        : kernels_(lanes != nullptr && lanes->width * lanes->width <= domain.size()
                       ? *lanes
                       : NttTiles<ScalarButterflies<Fr>>::kernels()),
          log_size_(domain.log_size) {
        const auto log_width = static_cast<unsigned>(std::countr_zero(kernels_.width));
        log_leaf_ = std::clamp(tiling.log_leaf, log_width, log_size_ - log_width);
        columns_ = std::size_t{1} << std::clamp(tiling.log_columns, log_width, log_leaf_);
        const unsigned upper = log_size_ - log_leaf_;
        const unsigned pass_count = (upper + tiling.max_stages - 1) / tiling.max_stages;
        for (unsigned index = 0, first = 0; index < pass_count; first += passes_[index++].stages) {
            const unsigned share = (upper - first) / (pass_count - index);  // Rounded up to even, as stages go in twos.
            passes_.push_back({first, std::min({share + share % 2, upper - first, tiling.max_stages})});
        }
        twiddles_ = twiddle_memory_.take(std::max<std::size_t>(size() / 2, 1));
        fill_reversed_powers(twiddles_, kernels_.unit, domain.root);

        scale_of_leaf_.resize(std::size_t{1} << upper);
        scale_in_leaf_.resize(std::size_t{1} << log_leaf_);
    }

    /// The first transform alone.
    void split(std::span<Fr* const> vectors) const { run_split(vectors, nullptr); }

    void run_both(std::span<Fr* const> vectors) const {
        run_split(vectors, &first_scale_);
        for (std::size_t i = passes_.size(); i-- > 0;) run_pass(vectors, passes_[i], kernels_.merge);
    }

    /// Every scale must have been multiplied by this.
    [[nodiscard]] const Fr& unit() const { return kernels_.unit; }

    /// As in `NttLeaves`. Place p holds n times coefficient n - reverse(p), and place 0 coefficient 0.
    std::vector<Fr> scale_of_leaf_, scale_in_leaf_;
    Fr first_scale_{};
    bool adds_scales_ = false;

private:
    struct Pass {
        unsigned first_stage, stages;
    };

    /// Runs `count` pieces on all threads, each with scratch memory for `elements` elements.
    template <class Body>
    void for_each_piece(std::size_t count, std::size_t elements, const Body& body) const {
        parallel_ranges(count, std::max<std::size_t>(1, 4096 / elements), [&](std::size_t begin, std::size_t end) {
            static thread_local HostMemory memory;
            void* const scratch = memory.reserve(elements / kernels_.width * kernels_.value_bytes);
            for (std::size_t index = begin; index < end; ++index) body(index, scratch);
        });
    }

    /// With a `first_scale`, the leaves go on to scale, and to begin the merge.
    void run_split(std::span<Fr* const> vectors, const Fr* first_scale) const {
        for (const Pass& pass : passes_) run_pass(vectors, pass, kernels_.split);
        for_each_piece(scale_of_leaf_.size() / kernels_.width, (vectors.size() * kernels_.width * 2) << log_leaf_,
                       [&](std::size_t index, void* scratch) {
                           kernels_.leaves(
                               {vectors.data(), vectors.size(), log_leaf_, index * kernels_.width, twiddles_.data(),
                                scale_of_leaf_.data(), scale_in_leaf_.data(), first_scale, adds_scales_},
                               scratch);
                       });
    }

    void run_pass(std::span<Fr* const> vectors, const Pass& pass, void (*kernel)(const NttTile<Fr>&, void*)) const {
        const std::size_t stride = size() >> (pass.first_stage + pass.stages), elements = columns_ << pass.stages;
        const std::size_t tiles_per_block = stride / columns_, tiles_per_vector = size() / elements;
        for_each_piece(vectors.size() * tiles_per_vector, elements, [&](std::size_t index, void* scratch) {
            const std::size_t block = index % tiles_per_vector / tiles_per_block;
            Fr* const corner = vectors[index / tiles_per_vector] + (block * stride << pass.stages) +
                               index % tiles_per_block * columns_;
            kernel({corner, stride, columns_, pass.stages, block, twiddles_.data()}, scratch);
        });
    }

    NttKernels<Fr> kernels_;
    unsigned log_size_, log_leaf_;
    std::size_t columns_;
    std::vector<Pass> passes_;
    HostBuffer<Fr> twiddle_memory_;
    /// root^reverse(i): the twiddle of block i, at every stage.
    std::span<Fr> twiddles_;
};

}  // namespace millrace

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
    unsigned log_columns = 3;
};

/// Takes a polynomial's values on a domain to its values on the domain's coset, with two NTTs and no reordering.
///
/// Both transforms use the domain's root, and so one table. The first then leaves coefficient -k where an inverse
/// would leave k, and the second ends with the coset's points in reverse: see `position_of`. The work is linear, so
/// values keep whichever form they came in, plain or Montgomery.
template <class Fr>
class CosetExtension {
public:
    /// Works in `lanes` unless they are null or the domain cannot fill them.
    CosetExtension(const Domain<Fr>& domain, const NttKernels<Fr>* lanes, const NttTiling& tiling = {})
        : kernels_(lanes != nullptr && lanes->width * lanes->width <= domain.size()
                       ? *lanes
                       : NttTiles<ScalarButterflies<Fr>>::kernels()),
          log_size_(domain.log_size),
          shift_to_size_(power(domain.shift, domain.size())) {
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

        // Place p holds n times coefficient n - reverse(p), which needs shift^(n - reverse(p)) / n. Place 0 holds
        // coefficient 0.
        const Fr unshift = domain.shift.inverse();
        first_scale_ = kernels_.unit * Fr::from_u64(size()).inverse();
        scale_of_leaf_.resize(std::size_t{1} << upper);
        scale_in_leaf_.resize(std::size_t{1} << log_leaf_);
        fill_reversed_powers(scale_of_leaf_, first_scale_ * shift_to_size_, unshift);
        fill_reversed_powers(scale_in_leaf_, kernels_.unit, power(unshift, Limb{1} << upper));
    }

    [[nodiscard]] std::size_t size() const { return std::size_t{1} << log_size_; }

    /// Where `extend` leaves the value at shift * root^index.
    [[nodiscard]] std::size_t position_of(std::size_t index) const { return -index & (size() - 1); }

    /// Each vector has `size()` elements, with the value at root^i in place i.
    void extend(std::span<Fr* const> vectors) const {
        run_split(vectors, &first_scale_);
        for (std::size_t i = passes_.size(); i-- > 0;) run_pass(vectors, passes_[i], kernels_.merge);
    }

    /// Finds the h of a b = c + h (x^n - 1), in two NTTs: on the coset, x^n - 1 is a constant, so the polynomial
    /// through the products there is c plus that constant times h. `product` has a b on the coset and `c` has c on the
    /// domain, both by `position_of`, and both are overwritten. `take(p, value)` gets `factor` times coefficient
    /// reverse(p).
    template <class Take>
    void divide(Fr* product, Fr* c, const Fr& factor, const Take& take) const {
        run_split(std::array{product, c}, nullptr);
        // Place p now holds n times coefficient k = reverse(p), and in `product` shift^k times that. The scales of
        // `extend` undo this, but for unit^2 shift^n / n.
        const Fr common = factor * (shift_to_size_ - Fr::one()).inverse();
        const Fr product_scale = common * (kernels_.unit.square() * shift_to_size_).inverse();
        const Fr c_scale = common * Fr::from_u64(size()).inverse();
        const std::size_t leaf_size = scale_in_leaf_.size();
        parallel_ranges(scale_of_leaf_.size(), std::max<std::size_t>(1, 4096 / leaf_size),
                        [&](std::size_t begin, std::size_t end) {
                            for (std::size_t leaf = begin; leaf < end; ++leaf) {
                                const Fr leaf_scale = scale_of_leaf_[leaf] * product_scale;
                                for (std::size_t i = 0, place = leaf * leaf_size; i < leaf_size; ++i, ++place) {
                                    take(place, product[place] * (leaf_scale * scale_in_leaf_[i]) - c[place] * c_scale);
                                }
                            }
                        });
    }

private:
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
                                scale_of_leaf_.data(), scale_in_leaf_.data(), first_scale},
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
    Fr shift_to_size_;
    std::size_t columns_;
    std::vector<Pass> passes_;
    HostBuffer<Fr> twiddle_memory_;
    /// root^reverse(i): the twiddle of block i, at every stage.
    std::span<Fr> twiddles_;
    std::vector<Fr> scale_of_leaf_, scale_in_leaf_;
    Fr first_scale_;
};

}  // namespace millrace

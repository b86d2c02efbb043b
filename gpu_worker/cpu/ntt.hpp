#pragma once

#include "gpu_worker/cpu/transform_pair.hpp"

namespace millrace {

/// Takes a polynomial's values on a domain to its values on the domain's coset.
template <class Fr>
class CosetExtension : public TransformPair<Fr> {
public:
    using TransformPair<Fr>::size;

    CosetExtension(const Domain<Fr>& domain, const NttKernels<Fr>* lanes, const NttTiling& tiling = {})
        : TransformPair<Fr>(domain, lanes, tiling), shift_to_size_(power(domain.shift, domain.size())) {
        // Coefficient k needs shift^k / n.
        const Fr unshift = domain.shift.inverse();
        first_scale_ = unit() * Fr::from_u64(size()).inverse();
        fill_reversed_powers<Fr>(scale_of_leaf_, first_scale_ * shift_to_size_, unshift);
        fill_reversed_powers<Fr>(scale_in_leaf_, unit(), power(unshift, scale_of_leaf_.size()));
    }

    /// Each vector has `size()` elements, with the value at root^i in place i.
    void extend(std::span<Fr* const> vectors) const { this->run_both(vectors); }

    /// Finds the h of a b = c + h (x^n - 1), in two NTTs: on the coset, x^n - 1 is a constant, so the polynomial
    /// through the products there is c plus that constant times h. `product` has a b on the coset and `c` has c on the
    /// domain, both by `position_of`, and both are overwritten. `take(p, value)` gets `factor` times coefficient
    /// reverse(p).
    template <class Take>
    void divide(Fr* product, Fr* c, const Fr& factor, const Take& take) const {
        this->split(std::array{product, c});
        // Place p now holds n times coefficient k = reverse(p), and in `product` shift^k times that. The scales of
        // `extend` undo this, but for unit^2 shift^n / n.
        const Fr common = factor * (shift_to_size_ - Fr::one()).inverse();
        const Fr product_scale = common * (unit().square() * shift_to_size_).inverse();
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
    using TransformPair<Fr>::unit, TransformPair<Fr>::first_scale_, TransformPair<Fr>::scale_of_leaf_,
        TransformPair<Fr>::scale_in_leaf_;

    Fr shift_to_size_;
};

/// Takes the values of a polynomial v on a domain to those of x v'(x) / n. Plain values come out in Montgomery form.
template <class Fr>
class Differentiation : public TransformPair<Fr> {
public:
    Differentiation(const Domain<Fr>& domain, const NttKernels<Fr>* lanes, const NttTiling& tiling = {})
        : TransformPair<Fr>(domain, lanes, tiling) {
        // Coefficient k needs k R / n^2.
        const Fr size = Fr::from_u64(domain.size()),
                 step = this->unit() * Fr{Fr::M::r_squared} * size.square().inverse();
        this->adds_scales_ = true;
        fill_reversed_multiples(this->scale_of_leaf_, step * size, -step);
        fill_reversed_multiples(this->scale_in_leaf_, Fr::zero(), -step * Fr::from_u64(this->scale_of_leaf_.size()));
    }

    /// Each vector has `size()` elements, with the value at root^i in place i.
    void differentiate(std::span<Fr* const> vectors) const { this->run_both(vectors); }
};

}  // namespace millrace

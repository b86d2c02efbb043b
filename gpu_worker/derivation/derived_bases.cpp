#include "gpu_worker/derivation/derived_bases.hpp"

#include <algorithm>
#include <mutex>

#include "common/algebra/batch.hpp"
#include "gpu_worker/cpu/lanes/kernels.hpp"
#include "gpu_worker/cpu/ntt.hpp"
#include "gpu_worker/derivation/row_offsets.hpp"

namespace millrace {
namespace {

template <class T>
std::span<T> take_array(std::span<std::byte>& memory, std::uint64_t count) {
    MILLRACE_CHECK(count * sizeof(T) <= memory.size());
    return {reinterpret_cast<T*>(std::exchange(memory, memory.subspan(count * sizeof(T))).data()), count};
}

bool is_zero(std::span<const std::int8_t> offsets) {
    return std::all_of(offsets.begin(), offsets.end(), [](std::int8_t offset) { return offset == 0; });
}

template <class Curve>
class Derivation {
    using Fr = typename Curve::Fr;
    using Point = G1Affine<Curve>;
    using Batch = typename PointPasses<Curve>::Batch;

public:
    Derivation(const ProvingKey<Curve>& key, const DerivedParts<Curve>& parts, Backend& backend,
               DerivationControl& control)
        : key_(key),
          parts_(parts),
          size_(key.domain.size()),
          t_(parts.h.first(size_)),
          u_(parts.h.last(size_)),
          passes_(backend, control) {}

    /// For showing progress.
    [[nodiscard]] std::uint64_t count_butterflies(const Matrices* matrices) const {
        const std::uint64_t transform = size_ / 2 * key_.domain.log_size;
        std::uint64_t count = (key_.basis == QuotientBasis::coset_values ? 3 : 2) * transform + 2 * size_;
        for (unsigned side = 0; matrices != nullptr && side < 2; ++side)
            count += is_zero(offsets(side)) ? 0 : 2 * transform + (3 + side) * size_ + matrices->entries().size();
        return count;
    }

    /// T, and minus U.
    void make_quotient_bases() {
        const Domain<Fr>& domain = key_.domain;
        std::memcpy(t_.data(), key_.h.bytes().data(), t_.size_bytes());
        key_.done_with(key_.h.bytes());
        // First the bases of the quotient's coefficients, over n.
        if (key_.basis == QuotientBasis::coset_values) {
            passes_.transform(t_, domain.root);
            passes_.scale_by_powers(t_, (power(domain.shift, size_) - Fr::one()) * inverse_size_, domain.shift);
        } else {
            passes_.reverse_order(t_);
            passes_.scale_by_multiples(t_, inverse_size_, Fr::zero());
        }
        std::copy(t_.begin(), t_.end(), u_.begin());
        passes_.scale_by_multiples(u_, Fr::zero(), -inverse_size_);
        passes_.transform(t_, domain.root.inverse());
        passes_.transform(u_, domain.root.inverse());
    }

    /// What the offsets take out of the quotient is linear in the witness, so L can put it back.
    void fold_offsets_into_l(const Matrices& matrices, std::span<std::byte> scratch) {
        const std::span sums = take_array<G1<Curve>>(scratch, key_.wires);
        const std::span v = take_array<Point>(scratch, size_);
        const std::span values = take_array<Fr>(scratch, size_);
        for (std::size_t i = 0; i < key_.l.size(); ++i) sums.last(key_.l.size())[i] = G1<Curve>::from_affine(key_.l[i]);
        key_.done_with(key_.l.bytes());
        for (unsigned side = 0; side < 2; ++side) {
            if (is_zero(offsets(1 - side))) continue;
            make_v(offsets(1 - side), v, values);
            add_lines(matrices, side, v, sums);
            // The two sides both count the offsets' product with each other.
            if (side == 0) subtract_offsets(offsets(0), v, sums[0]);
        }
        batch_to_affine<typename Curve::Fp>(sums, parts_.l);
    }

    /// Back ends store no base at infinity.
    void drop_unused_bases(const Matrices& matrices) {
        for (std::uint64_t row = 0; row < size_; ++row) {
            if (is_always(matrices, 2 * row, offsets(0)[row]) && is_always(matrices, 2 * row + 1, offsets(1)[row]))
                t_[row] = Point::infinity();
            if (is_always(matrices, 2 * row, 0) || is_always(matrices, 2 * row + 1, 0)) u_[row] = Point::infinity();
        }
    }

private:
    /// Side 0 is a, and side 1 is b.
    [[nodiscard]] std::span<const std::int8_t> offsets(unsigned side) const {
        return parts_.row_offsets.subspan(side * size_, size_);
    }

    static Fr of(std::int8_t offset) { return offset < 0 ? -Fr::from_u64(-offset) : Fr::from_u64(offset); }

    /// Adds to each of `sums` its row's point of T, times `factor_of(row)`.
    void add_multiples_of_t(std::span<Point> sums, const std::function<Fr(std::uint64_t)>& factor_of) {
        const auto fill = [&](const Batch& batch) {
            for (std::size_t i = 0, row = batch.first; i < batch.lows.size(); ++i, ++row) {
                batch.lows[i] = sums[row];
                batch.highs[i] = t_[row];
                batch.factors[i] = factor_of(row);
            }
        };
        passes_.run(size_, fill,
                    [&](const Batch& batch) { std::copy(batch.lows.begin(), batch.lows.end(), &sums[batch.first]); });
    }

    /// The bases whose sum with any vector is that of T with the scalars that the vector and `fixed` give.
    void make_v(std::span<const std::int8_t> fixed, std::span<Point> v, std::span<Fr> values) {
        std::fill(v.begin(), v.end(), Point::infinity());
        add_multiples_of_t(v, [&](std::uint64_t row) { return of(fixed[row]); });
        passes_.transform(v, key_.domain.root);
        passes_.scale_by_multiples(v, Fr::zero(), inverse_size_.square());
        passes_.transform(v, key_.domain.root.inverse());

        std::transform(fixed.begin(), fixed.end(), values.begin(),
                       [](std::int8_t offset) { return Fr{of(offset).to_int()}; });
        const Differentiation<Fr> differentiation(key_.domain, lanes::active_ntt_kernels<Curve>());
        differentiation.differentiate(std::array{values.data()});
        add_multiples_of_t(v, [&](std::uint64_t row) { return values[differentiation.position_of(row)]; });
    }

    /// For each entry of one matrix, adds its coefficient times its row's point to its wire's sum.
    void add_lines(const Matrices& matrices, unsigned side, std::span<const Point> v, std::span<G1<Curve>> sums) {
        const std::span starts = matrices.line_starts();
        const auto fill = [&](const Batch& batch) {
            std::size_t line = std::upper_bound(starts.begin(), starts.end(), batch.first) - starts.begin() - 1;
            for (std::size_t i = 0; i < batch.lows.size(); ++i) {
                while (starts[line + 1] <= batch.first + i) ++line;
                const Matrices::Entry& entry = matrices.entries()[batch.first + i];
                batch.highs[i] = v[line / 2];
                batch.factors[i] =
                    line % 2 == side ? Fr{matrices.coefficients()[entry.coefficient].montgomery} : Fr::zero();
            }
        };
        std::mutex mutex;
        passes_.run(matrices.entries().size(), fill, [&](const Batch& batch) {
            const std::lock_guard lock(mutex);
            for (std::size_t i = 0; i < batch.lows.size(); ++i)
                sums[matrices.entries()[batch.first + i].wire] += batch.lows[i];
        });
    }

    void subtract_offsets(std::span<const std::int8_t> fixed, std::span<const Point> v, G1<Curve>& sum) {
        const auto fill = [&](const Batch& batch) {
            std::copy_n(&v[batch.first], batch.highs.size(), batch.highs.begin());
            std::transform(&fixed[batch.first], &fixed[batch.first] + batch.factors.size(), batch.factors.begin(), of);
        };
        std::mutex mutex;
        passes_.run(size_, fill, [&](const Batch& batch) {
            const std::lock_guard lock(mutex);
            for (const Point& negated_product : batch.highs) sum += negated_product;
        });
    }

    const ProvingKey<Curve>& key_;
    const DerivedParts<Curve>& parts_;
    std::uint64_t size_;
    Fr inverse_size_ = Fr::from_u64(size_).inverse();
    std::span<Point> t_, u_;
    PointPasses<Curve> passes_;
};

}  // namespace

std::uint64_t folding_bytes(const KeyHeader& key, std::size_t point_bytes) {
    return 2 * key.wires * point_bytes + key.domain_size * (point_bytes + sizeof(Scalar));
}

template <class Curve>
void derive_bases(const ProvingKey<Curve>& key, const Matrices* matrices, const DerivedParts<Curve>& parts,
                  std::span<std::byte> scratch, Backend& backend, DerivationControl& control) {
    if (matrices != nullptr) choose_row_offsets(*matrices, parts.row_offsets);
    Derivation<Curve> derivation(key, parts, backend, control);
    control.butterflies_in_all = derivation.count_butterflies(matrices);
    derivation.make_quotient_bases();
    if (matrices == nullptr) return;
    derivation.fold_offsets_into_l(*matrices, scratch);
    derivation.drop_unused_bases(*matrices);
}

template void derive_bases(const ProvingKey<Bn254>&, const Matrices*, const DerivedParts<Bn254>&, std::span<std::byte>,
                           Backend&, DerivationControl&);
template void derive_bases(const ProvingKey<Bls12381>&, const Matrices*, const DerivedParts<Bls12381>&,
                           std::span<std::byte>, Backend&, DerivationControl&);

}  // namespace millrace

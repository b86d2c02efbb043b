#include "gpu_worker/kzg/divider.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "common/algebra/batch.hpp"
#include "common/algebra/domain.hpp"
#include "common/formats/kzg/trusted_setup.hpp"

namespace millrace {

// An `Fr` that is made from a scalar holds a plain value, and so do its sums, and its products with true elements.

template <class Curve>
Divider<Curve>::Divider(bool takes_blobs) : roots_(takes_blobs ? blob_scalars : 0) {
    constexpr unsigned bits = std::countr_zero(blob_scalars);
    const Fr root = params_domain<Curve>(bits).root;
    Fr next = Fr::one();
    for (std::size_t i = 0; i < roots_.size(); ++i, next *= root) roots_[reversed_bits(i, bits)] = next;
}

template <class Curve>
typename Curve::Fr Divider<Curve>::divide(std::span<Scalar> polynomial, const Fr& z) const {
    if (!roots_.empty()) return divide_blob(polynomial, z);
    Fr carried = Fr::zero();
    for (std::size_t i = polynomial.size(); i-- > 0;)
        carried = Fr{std::exchange(polynomial[i], carried.montgomery)} + z * carried;
    return Fr::from_int(carried.montgomery);
}

template <class Curve>
typename Curve::Fr Divider<Curve>::divide_blob(std::span<Scalar> blob, const Fr& z) const {
    MILLRACE_CHECK(blob.size() == roots_.size());
    std::vector<Fr> inverses(blob.size());
    batch_invert<Fr>(
        blob.size(), [&](std::size_t i) { return roots_[i] - z; }, [&](std::size_t i) -> Fr& { return inverses[i]; });
    const std::size_t own = std::find(roots_.begin(), roots_.end(), z) - roots_.begin();

    Fr value = Fr::zero();
    if (own < blob.size()) {
        value = Fr{blob[own]};
    } else {  // The barycentric formula.
        for (std::size_t i = 0; i < blob.size(); ++i) value += Fr{blob[i]} * roots_[i] * inverses[i];
        value *= (Fr::one() - power(z, blob.size())) * Fr::from_u64(blob.size()).inverse();
    }
    for (std::size_t i = 0; i < blob.size(); ++i) blob[i] = ((Fr{blob[i]} - value) * inverses[i]).montgomery;
    if (own < blob.size()) {
        // The quotient's degree is too low for a top coefficient, so its values times their roots sum to zero.
        Fr others = Fr::zero();
        for (std::size_t i = 0; i < blob.size(); ++i) others += Fr{blob[i]} * roots_[i];
        blob[own] = (-others * z.inverse()).montgomery;
    }
    return Fr::from_int(value.montgomery);
}

template class Divider<Bn254>;
template class Divider<Bls12381>;

}  // namespace millrace

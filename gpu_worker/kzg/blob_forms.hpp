#pragma once

#include <array>
#include <bit>

#include "common/formats/kzg/trusted_setup.hpp"
#include "gpu_worker/kzg/divider.hpp"
#include "gpu_worker/kzg/transforms.hpp"

namespace millrace {

/// A blob's coefficients and its extension, on the host. Each `Fr` of a blob holds a plain value.
class BlobForms {
public:
    using Fr = Bls12381::Fr;

    [[nodiscard]] std::vector<Fr> coefficients(std::span<const Scalar> blob) const;
    /// The second half of the cells. The first is the blob.
    [[nodiscard]] std::vector<Scalar> extension(std::vector<Fr> coefficients) const;

    /// Whether both have the same value at a random point, by formulas that use no FFT.
    [[nodiscard]] bool extends(std::vector<Scalar> blob, std::vector<Scalar> extension) const;

private:
    static constexpr unsigned blob_bits = std::countr_zero(blob_scalars);

    /// The root of the extended domain, whose odd powers the extension lies on.
    Fr shift_ = params_domain<Bls12381>(blob_bits + 1).root;
    Transform<Fr> interpolation_{blob_bits, shift_.square().inverse(), Transform<Fr>::Order::from_reversed};
    Transform<Fr> evaluation_{blob_bits, shift_.square(), Transform<Fr>::Order::to_reversed};
    Divider<Bls12381> divider_{true};
};

/// The point at which EIP-4844's proof of a blob opens it.
Bls12381::Fr blob_challenge(std::span<const Scalar> blob, const G1Affine<Bls12381>& commitment);

std::array<std::uint8_t, 32> versioned_hash(const G1Affine<Bls12381>& commitment);

/// Appends scalars as 32 big-endian bytes each.
void append_scalars(std::vector<std::uint8_t>& bytes, std::span<const Scalar> scalars);

}  // namespace millrace

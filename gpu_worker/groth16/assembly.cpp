#include "gpu_worker/groth16/assembly.hpp"

#include <nettle/sha2.h>

#include "common/base/error.hpp"

namespace millrace {
namespace {

/// A uniform non-zero scalar, drawn from the blinding's bits by SHA-256 in counter mode with rejection. Reducing
/// 256 bits instead would favour the low values.
template <class Fr>
Fr draw_scalar(const Blinding& blinding, Limb& counter) {
    for (;; ++counter) {
        const Scalar message[] = {blinding.r, blinding.s, {counter}};
        sha256_ctx hash;
        sha256_init(&hash);
        sha256_update(&hash, sizeof(message), reinterpret_cast<const std::uint8_t*>(message));
        Scalar candidate;
        sha256_digest(&hash, sizeof(candidate), reinterpret_cast<std::uint8_t*>(&candidate));
        candidate = candidate >> (256 - Fr::bits);
        if (!candidate.is_zero() && candidate < Fr::modulus()) {
            ++counter;
            return Fr::from_int(candidate);
        }
    }
}

}  // namespace

template <class Curve>
Assembler<Curve>::Assembler(const ProvingKey<Curve>& key)
    : alpha_(key.verifying_key.alpha),
      beta1_(key.beta1),
      delta1_(key.delta1),
      beta2_(key.verifying_key.beta),
      delta2_(key.verifying_key.delta) {}

template <class Curve>
B1Sum Assembler<Curve>::needs(const Blinding& blinding) {
    return blinding.kind == Blinding::Kind::given && !blinding.r.is_zero() ? B1Sum::compute : B1Sum::skip;
}

template <class Curve>
Proof<Curve> Assembler<Curve>::assemble(const Sums<Curve>& sums, const Blinding& blinding) const {
    if (blinding.kind == Blinding::Kind::given) {
        if (!(blinding.r < Fr::modulus() && blinding.s < Fr::modulus())) {
            fail(Fault::input, "r and s must be below the modulus of {}'s scalar field", curve_name(Curve::id));
        }
        return blind_as_given(sums, blinding.r, blinding.s);
    }
    Limb counter = 0;
    const Fr r = draw_scalar<Fr>(blinding, counter);
    const Fr s = draw_scalar<Fr>(blinding, counter);
    return rerandomise(sums, r, s);
}

template <class Curve>
Proof<Curve> Assembler<Curve>::blind_as_given(const Sums<Curve>& sums, const Scalar& r, const Scalar& s) const {
    const G1<Curve> a = sums.a + alpha_ + multiply(delta1_, r);
    const G2<Curve> b = sums.b2 + beta2_ + multiply(delta2_, s);
    // The paper's r B1 - r s delta is r times B1 before its own blinding.
    const G1<Curve> c = sums.c + multiply(a, s) + multiply(sums.b1 + beta1_, r);
    return {a.to_affine(), b.to_affine(), c.to_affine()};
}

// The unblinded proof (A, B, C) becomes (r A, (B + s delta) / r, C + s A). The first two are uniform and
// independent, and the verifier's equation fixes the third; so the proof is distributed as Groth's is, and
// tells as little of the witness.
template <class Curve>
Proof<Curve> Assembler<Curve>::rerandomise(const Sums<Curve>& sums, const Fr& r, const Fr& s) const {
    const G1<Curve> a = sums.a + alpha_;
    if (a.is_infinity()) {  // No multiple hides this A. But it pairs to 1 with any B, so both can be replaced.
        return {multiply(delta1_, r.to_int()).to_affine(), multiply(delta2_, s.to_int()).to_affine(),
                (sums.c + multiply(delta1_, (r * s).to_int())).to_affine()};
    }
    const G2<Curve> b = sums.b2 + beta2_ + multiply(delta2_, s.to_int());
    return {multiply(a, r.to_int()).to_affine(), multiply(b, r.inverse().to_int()).to_affine(),
            (sums.c + multiply(a, s.to_int())).to_affine()};
}

template class Assembler<Bn254>;
template class Assembler<Bls12381>;

}  // namespace millrace

#include "common/verifier/verifier.hpp"

#include <algorithm>

#include "common/algebra/linear_combination.hpp"

namespace millrace {
namespace {

template <class Curve>
bool is_sound(const VerifyingKey<Curve>& key) {
    if (key.alpha.is_infinity() || key.beta.is_infinity() || key.gamma.is_infinity() || key.delta.is_infinity())
        return false;
    const auto on_g1 = [](const G1Affine<Curve>& point) { return point.is_on_curve(Curve::b1); };
    return on_g1(key.alpha) && std::all_of(key.ic.begin(), key.ic.end(), on_g1) && key.beta.is_on_curve(Curve::b2) &&
           key.gamma.is_on_curve(Curve::b2) && key.delta.is_on_curve(Curve::b2);
}

}  // namespace

template <class Curve>
std::optional<std::string> first_bad_point(const VerifyingKey<Curve>& key) {
    using P = Pairing<Curve>;
    if (key.alpha.is_infinity() || !P::is_in_g1(key.alpha)) return "vk_alpha_1";
    if (key.beta.is_infinity() || !P::is_in_g2(key.beta)) return "vk_beta_2";
    if (key.gamma.is_infinity() || !P::is_in_g2(key.gamma)) return "vk_gamma_2";
    if (key.delta.is_infinity() || !P::is_in_g2(key.delta)) return "vk_delta_2";
    for (std::size_t i = 0; i < key.ic.size(); ++i) {
        if (!P::is_in_g1(key.ic[i])) return "IC[" + std::to_string(i) + "]";
    }
    return std::nullopt;
}

template <class Curve>
std::optional<std::string> first_bad_point(const Proof<Curve>& proof) {
    using P = Pairing<Curve>;
    if (!P::is_in_g1(proof.a)) return "pi_a";
    if (!P::is_in_g2(proof.b)) return "pi_b";
    if (!P::is_in_g1(proof.c)) return "pi_c";
    return std::nullopt;
}

template <class Curve>
PreparedVerifyingKey<Curve>::PreparedVerifyingKey(const VerifyingKey<Curve>& key)
    : sound_(is_sound(key)),
      ic_(key.ic),
      gamma_(Pairing<Curve>::prepare(key.gamma)),
      delta_(Pairing<Curve>::prepare(key.delta)) {
    const auto beta = Pairing<Curve>::prepare(key.beta);
    const typename Pairing<Curve>::Term term[] = {{key.alpha, &beta}};
    alpha_beta_ = Pairing<Curve>::miller_loop(term);
}

template <class Curve>
bool PreparedVerifyingKey<Curve>::verify(const Proof<Curve>& proof, std::span<const Scalar> publics) const {
    using P = Pairing<Curve>;
    const auto is_reduced = [](const Scalar& signal) { return signal < Curve::Fr::modulus(); };
    if (!sound_ || publics.size() + 1 != ic_.size() || !std::all_of(publics.begin(), publics.end(), is_reduced) ||
        first_bad_point(proof)) {
        return false;
    }
    const G1<Curve> signals = linear_combination(std::span(ic_).subspan(1), publics) + ic_[0];
    const auto b = P::prepare(proof.b);
    const typename P::Term terms[] = {{-proof.a, &b}, {signals.to_affine(), &gamma_}, {proof.c, &delta_}};
    return P::final_exponentiation(P::miller_loop(terms) * alpha_beta_) == P::Target::one();
}

template std::optional<std::string> first_bad_point(const VerifyingKey<Bn254>&);
template std::optional<std::string> first_bad_point(const VerifyingKey<Bls12381>&);
template std::optional<std::string> first_bad_point(const Proof<Bn254>&);
template std::optional<std::string> first_bad_point(const Proof<Bls12381>&);
template class PreparedVerifyingKey<Bn254>;
template class PreparedVerifyingKey<Bls12381>;

}  // namespace millrace

#include "common/verifier/verifier.hpp"

#include <algorithm>

#include "common/algebra/linear_combination.hpp"
#include "common/verifier/commitment_hashes.hpp"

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
    for (const CommitmentKey<Curve>& each : key.commitments) {
        for (const auto& point : {each.g, each.minus_sigma_g}) {
            if (point.is_infinity() || !P::is_in_g2(point)) return "a commitment's key";
        }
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
      commitment_keys_(key.commitments),
      gamma_(Pairing<Curve>::prepare(key.gamma)),
      delta_(Pairing<Curve>::prepare(key.delta)) {
    const auto beta = Pairing<Curve>::prepare(key.beta);
    const typename Pairing<Curve>::Term term[] = {{key.alpha, &beta}};
    alpha_beta_ = Pairing<Curve>::miller_loop(term);
}

template <class Curve>
bool PreparedVerifyingKey<Curve>::verify(const Proof<Curve>& proof, std::span<const Scalar> publics,
                                         const ProofCommitments<Curve>& commitments, CommitmentHash hash) const {
    using P = Pairing<Curve>;
    const auto is_reduced = [](const Scalar& signal) { return signal < Curve::Fr::modulus(); };
    if (!sound_ || commitments.points.size() != commitment_keys_.size() ||
        publics.size() + 1 + commitment_keys_.size() != ic_.size() ||
        !std::all_of(publics.begin(), publics.end(), is_reduced) || first_bad_point(proof)) {
        return false;
    }
    G1<Curve> signals = linear_combination(std::span(ic_).subspan(1, publics.size()), publics) + ic_[0];
    if (!commitment_keys_.empty()) {
        if (!std::all_of(commitments.points.begin(), commitments.points.end(), P::is_in_g1) ||
            !P::is_in_g1(commitments.knowledge))
            return false;
        const auto values = commitment_values<Curve>(commitment_keys_, hash, commitments.points, publics);
        if (!shows_knowledge(commitments, folding_challenge<typename Curve::Fr>(values))) return false;
        for (std::size_t i = 0; i < values.size(); ++i)
            signals += multiply(ic_[1 + publics.size() + i], values[i].to_int()) + commitments.points[i];
    }
    const auto b = P::prepare(proof.b);
    const typename P::Term terms[] = {{-proof.a, &b}, {signals.to_affine(), &gamma_}, {proof.c, &delta_}};
    return P::final_exponentiation(P::miller_loop(terms) * alpha_beta_) == P::Target::one();
}

template <class Curve>
bool PreparedVerifyingKey<Curve>::shows_knowledge(const ProofCommitments<Curve>& commitments,
                                                  const typename Curve::Fr& challenge) const {
    using P = Pairing<Curve>;
    const auto loop = [](const G1Affine<Curve>& left, const G2Affine<Curve>& right) {
        const auto lines = P::prepare(right);
        const typename P::Term term[] = {{left, &lines}};
        return P::miller_loop(term);
    };
    auto product = loop(commitments.knowledge, commitment_keys_[0].g);
    auto weight = Curve::Fr::one();
    for (std::size_t i = 0; i < commitment_keys_.size(); ++i, weight *= challenge)
        product = product *
                  loop(multiply(commitments.points[i], weight.to_int()).to_affine(), commitment_keys_[i].minus_sigma_g);
    return P::final_exponentiation(product) == P::Target::one();
}

template std::optional<std::string> first_bad_point(const VerifyingKey<Bn254>&);
template std::optional<std::string> first_bad_point(const VerifyingKey<Bls12381>&);
template std::optional<std::string> first_bad_point(const Proof<Bn254>&);
template std::optional<std::string> first_bad_point(const Proof<Bls12381>&);
template class PreparedVerifyingKey<Bn254>;
template class PreparedVerifyingKey<Bls12381>;

}  // namespace millrace

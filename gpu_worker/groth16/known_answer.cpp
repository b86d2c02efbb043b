#include "gpu_worker/groth16/known_answer.hpp"

#include <algorithm>

#include "gpu_worker/groth16/repeated_multiples.hpp"

namespace millrace {
namespace {

enum Start : std::size_t { start_b = 0, start_a, start_l, start_h };

/// The polynomial's values at the powers of `root`, whose order is the number of coefficients.
template <class Fr>
std::vector<Fr> evaluate(std::vector<Fr> coefficients, const Fr& root) {
    const std::size_t half = coefficients.size() / 2;
    if (half == 0) return coefficients;
    std::vector<Fr> halves[2];
    for (std::size_t i = 0; i < coefficients.size(); ++i) halves[i % 2].push_back(coefficients[i]);
    for (std::vector<Fr>& part : halves) part = evaluate(std::move(part), root.square());
    Fr point = Fr::one();
    for (std::size_t i = 0; i < coefficients.size(); ++i, point *= root) {
        coefficients[i] = halves[0][i % half] + point * halves[1][i % half];
    }
    return coefficients;
}

/// The coefficients of the polynomial with these values at `shift` times the domain.
template <class Fr>
std::vector<Fr> interpolate(std::vector<Fr> values, const Domain<Fr>& domain, const Fr& shift) {
    values.resize(domain.size());
    values = evaluate(std::move(values), domain.root.inverse());
    const Fr unshift = shift.inverse();
    Fr factor = Fr::from_u64(domain.size()).inverse();
    for (Fr& coefficient : values) {
        coefficient *= factor;
        factor *= unshift;
    }
    return values;
}

template <class Fr>
std::vector<Fr> on_coset(std::vector<Fr> values, const Domain<Fr>& domain) {
    return evaluate(interpolate(std::move(values), domain, domain.shift.inverse()), domain.root);
}

/// The scalars of a .params's H, from the values of a b - c on the coset.
template <class Fr>
std::vector<Fr> quotient_coefficients(std::vector<Fr> values, const Domain<Fr>& domain) {
    const std::vector<Fr> coefficients = interpolate(values, domain, domain.shift);
    const Fr divisor_inverse = (power(domain.shift, domain.size()) - Fr::one()).inverse();
    for (std::size_t place = 0; place < values.size(); ++place) {
        values[place] = coefficients[reversed_bits(place, domain.log_size)] * divisor_inverse;
    }
    return values;
}

template <class Fr>
std::vector<Fr> values_of(const WireSet& wires, const std::vector<Fr>& witness) {
    std::vector<Fr> values;
    for (std::size_t wire = 0; wire < witness.size(); ++wire) {
        if (wires.points_before(wire + 1) > values.size()) values.push_back(witness[wire]);
    }
    return values;
}

}  // namespace

template <class Curve>
TransparentKey<Curve>::TransparentKey(std::size_t wires, std::size_t publics, unsigned log_size, std::size_t period,
                                      QuotientBasis basis)
    : period_(period),
      g1_(repeated_multiples(Curve::g1, period, std::max(wires, std::size_t{1} << log_size) + start_h)),
      g2_(repeated_multiples(Curve::g2, period, wires + start_b)) {
    const UnalignedSpan<G1Affine<Curve>> g1(g1_);
    key_.wires = wires;
    key_.publics = publics;
    key_.basis = basis;
    key_.omits_unused_wires = basis == QuotientBasis::coefficients;
    key_.domain = zkey_domain<Curve>(log_size);
    if (basis == QuotientBasis::coefficients) {
        key_.domain = params_domain<Curve>(log_size);
        key_.a_wires = WireSet(std::vector<std::uint64_t>(wires / 64 + 1, 0xfff7'ffff'7ffd'ff7f));
        key_.b_wires = WireSet(std::vector<std::uint64_t>(wires / 64 + 1, 0x8412'00f0'4c01'9a26));
    }
    key_.a = g1.subspan(start_a, key_.a_wires.points_before(wires));
    key_.b1 = g1.subspan(start_b, key_.b_wires.points_before(wires));
    key_.b2 = UnalignedSpan<G2Affine<Curve>>(g2_).subspan(start_b, key_.b1.size());
    key_.l = g1.subspan(start_l, wires - publics - 1);
    key_.h = g1.subspan(start_h, key_.domain.size());
}

template <class Curve>
Sums<Curve> TransparentKey<Curve>::sums(const std::vector<Fr>& witness,
                                        const std::array<std::vector<Fr>, 3>& rows) const {
    const auto logarithm = [&](std::span<const Fr> scalars, std::size_t start) {
        Fr sum{};
        for (std::size_t i = 0; i < scalars.size(); ++i) sum += scalars[i] * Fr::from_u64((start + i) % period_);
        return sum;
    };
    std::vector<Fr> h = on_coset(rows[0], key_.domain);
    const std::vector<Fr> b = on_coset(rows[1], key_.domain), c = on_coset(rows[2], key_.domain);
    for (std::size_t i = 0; i < h.size(); ++i) h[i] = h[i] * b[i] - c[i];

    if (key_.basis == QuotientBasis::coefficients) h = quotient_coefficients(std::move(h), key_.domain);

    const Scalar log_b = logarithm(values_of(key_.b_wires, witness), start_b).to_int();
    const Fr log_c = logarithm(std::span(witness).subspan(key_.publics + 1), start_l) + logarithm(h, start_h);
    return {.a = multiply(Curve::g1, logarithm(values_of(key_.a_wires, witness), start_a).to_int()),
            .b1 = multiply(Curve::g1, log_b),
            .b2 = multiply(Curve::g2, log_b),
            .c = multiply(Curve::g1, log_c.to_int())};
}

template class TransparentKey<Bn254>;
template class TransparentKey<Bls12381>;

}  // namespace millrace

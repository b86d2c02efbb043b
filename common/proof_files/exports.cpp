#include "common/proof_files/exports.hpp"

#include <fmt/format.h>

#include "common/formats/integer_text.hpp"
#include "common/proof_files/key_files.hpp"

namespace millrace {
namespace {

/// Quoted, with at least the 64 digits of a uint256.
template <std::size_t N>
std::string solidity_word(const BigInt<N>& value) {
    std::string digits;
    for (std::size_t i = N; i-- > 0;) digits += fmt::format("{:016x}", value.limb[i]);
    return fmt::format(R"("0x{}")", digits.substr(std::min(digits.find_first_not_of('0'), digits.size() - 64)));
}

template <class Prime>
std::string solidity_of(const Field<Prime>& value) {
    return solidity_word(value.to_int());
}

/// The pairing precompile takes the imaginary part first.
template <class Fp>
std::string solidity_of(const QuadraticField<Fp>& value) {
    return fmt::format("[{}, {}]", solidity_of(value.c1), solidity_of(value.c0));
}

template <class F>
std::string solidity_of(const Affine<F>& point, const MappedFile& file) {
    if (!point.x.is_reduced() || !point.y.is_reduced()) {
        fail(Fault::input, "{} is malformed: a coordinate is negative or not below the modulus", file.name());
    }
    const F y = point.is_infinity() ? F::one() : point.y;  // As in snarkjs's JSON.
    return fmt::format("[{},{}{}]", solidity_of(point.x), std::is_same_v<F, PrimeFieldOf<F>> ? " " : "",
                       solidity_of(y));
}

std::string solidity_of(const std::vector<Scalar>& signals, const MappedFile& file) {
    std::vector<std::string> words;
    for (const Scalar& signal : signals) {
        if (signal == out_of_range<Scalar::limb_count>) {
            fail(Fault::input, "{} is malformed: signal {} is negative or too large", file.name(), words.size());
        }
        words.push_back(solidity_word(signal));
    }
    return fmt::format("[{}]", fmt::join(words, ","));
}

}  // namespace

std::string export_verifying_key(const MappedFile& key) {
    std::string text = with_verifying_key(key, [&](const auto& points) {
        if (!points.commitments.empty())
            fail(Fault::input, "{} has commitments, which snarkjs's JSON cannot hold", key.name());
        return verifying_key_to_json(points);
    });
    text.pop_back();
    return text;
}

std::string export_calldata(const MappedFile& publics, const MappedFile& proofs) {
    const std::vector<std::vector<Scalar>> signals = read_publics_json(publics);
    return with_curve(read_proofs_curve(proofs), [&]<class Curve>(Curve) {
        const std::vector<Proof<Curve>> points = read_proofs_json<Curve>(proofs);
        if (signals.size() != points.size()) {
            fail(Fault::input, "{} and {} have different numbers of partitions: {} and {}", publics.name(),
                 proofs.name(), signals.size(), points.size());
        }
        std::string text;
        for (std::size_t index = 0; index < points.size(); ++index) {
            text +=
                fmt::format("{},{},{},{}\n", solidity_of(points[index].a, proofs), solidity_of(points[index].b, proofs),
                            solidity_of(points[index].c, proofs), solidity_of(signals[index], publics));
        }
        return text;
    });
}

}  // namespace millrace

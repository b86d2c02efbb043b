#pragma once

#include <fmt/format.h>

#include <string>
#include <vector>

#include "cli/setup/fixed_base.hpp"
#include "common/algebra/domain.hpp"
#include "common/formats/kzg/trusted_setup.hpp"
#include "common/formats/point_compression.hpp"

namespace millrace::testing {

template <class F>
std::string compressed_hex(const Affine<F>& point) {
    std::array<std::uint8_t, sizeof(F)> bytes{};
    encoding::compress_point(point, reinterpret_cast<std::byte*>(bytes.data()));
    return fmt::format("{:02x}", fmt::join(bytes, ""));
}

/// The lines of a trusted_setup.txt with 65 points of G2. `tau` must be no root of unity.
inline std::vector<std::string> blob_setup_lines(const Bls12381::Fr& tau, bool with_monomials = false) {
    using Fr = Bls12381::Fr;
    const Fr root = params_domain<Bls12381>(12).root;
    const Fr scale = (power(tau, blob_scalars) - Fr::one()) * Fr::from_u64(blob_scalars).inverse();
    std::vector<Scalar> lagrange, powers;
    for (Fr node = Fr::one(), next = Fr::one(); lagrange.size() < blob_scalars; node *= root, next *= tau) {
        lagrange.push_back((scale * node * (tau - node).inverse()).to_int());
        powers.push_back(next.to_int());
    }
    std::vector<std::string> lines{"4096", "65"};
    const auto append = [&](const auto& points) {
        for (const auto& point : points) lines.push_back(compressed_hex(point));
    };
    const FixedBase g1(Bls12381::g1, blob_scalars);
    append(g1.multiples(lagrange));
    append(FixedBase(Bls12381::g2, 65).multiples(std::span(powers).first(65)));
    if (with_monomials) append(g1.multiples(powers));
    return lines;
}

inline std::string blob_setup_text(const Bls12381::Fr& tau, bool with_monomials = false) {
    return fmt::format("{}\n", fmt::join(blob_setup_lines(tau, with_monomials), "\n"));
}

}  // namespace millrace::testing

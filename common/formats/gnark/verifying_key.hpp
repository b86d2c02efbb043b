#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/verifier/groth16.hpp"

namespace millrace::gnark {

/// The curve of gnark's verifying key, raw or compressed, or nothing if the bytes do not start as one does.
/// bellperson's keys start as a raw one on BLS12-381.
std::optional<CurveId> verifying_key_curve(std::span<const std::byte> bytes);

template <class Curve>
struct StoredVerifyingKey {
    VerifyingKey<Curve> key;
    G1Affine<Curve> beta1, delta1;
};

/// Faults are `Fault::input`. Its points are on their curves, and their subgroups are left to `first_bad_point`.
template <class Curve>
StoredVerifyingKey<Curve> read_verifying_key(std::span<const std::byte> bytes, std::string_view name);

}  // namespace millrace::gnark

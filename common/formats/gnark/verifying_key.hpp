#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "common/base/error.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace::gnark {

/// A file that is sound, and in a layout that is not read.
class UnknownVersion : public Error {
public:
    explicit UnknownVersion(std::string_view name)
        : Error(
              Fault::input,
              fmt::format("{} has the layout of gnark 0.9 or 0.10. Millrace reads those of 0.8, and of 0.11 and later",
                          name)) {}
};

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

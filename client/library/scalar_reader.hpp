#pragma once

#include <cstddef>
#include <optional>

#include "common/algebra/curve_id.hpp"
#include "common/segment/block_builder.hpp"

namespace millrace::library {

/// Turns a caller's scalars, at any alignment, into plain ones. Each call returns the index of the first value that is
/// past the modulus, at which it stops, or nothing.
class ScalarReader {
public:
    /// `form` is the caller's MILLRACE_SCALARS_ constant.
    ScalarReader(CurveId curve, std::int64_t form);

    [[nodiscard]] const Scalar& modulus() const { return modulus_; }
    /// A plain value as the caller would write it.
    [[nodiscard]] Scalar in_callers_form(const Scalar& plain) const;

    /// `values` may be the same memory as `plain`.
    std::optional<std::size_t> convert(const std::byte* values, std::span<Scalar> plain) const;
    std::optional<std::size_t> pack(const std::byte* values, std::size_t count, BlockBuilder& block) const;

private:
    template <class Sink>
    std::optional<std::size_t> read(const std::byte* values, std::size_t count, Sink sink) const;

    CurveId curve_;
    bool montgomery_;
    Scalar modulus_;
};

}  // namespace millrace::library

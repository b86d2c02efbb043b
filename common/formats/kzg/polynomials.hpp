#pragma once

#include <optional>
#include <vector>

#include "common/circuit/shape.hpp"
#include "common/os/mapped_file.hpp"

namespace millrace {

/// One or more 32-byte big-endian scalars.
using Polynomial = std::span<const std::byte>;

inline constexpr std::uint64_t max_job_polynomials = 1 << 20;

/// Throws the `Fault::input` for a length that the setup does not take, or for a scalar past the modulus. `name` says
/// where the polynomial came from, and `first_scalar` how many scalars precede it there.
void check_polynomial(Polynomial polynomial, const KzgShape& setup, const std::string& name,
                      std::uint64_t first_scalar = 0);

/// A file's polynomials, raw or as hex text, each of which has passed `check_polynomial`. Moving it keeps them valid.
class PolynomialFile {
public:
    /// `length` cuts the file into polynomials of that many scalars; without it, the file is one.
    PolynomialFile(MappedFile file, const KzgShape& setup, std::optional<std::uint64_t> length);

    [[nodiscard]] std::span<const Polynomial> polynomials() const { return polynomials_; }
    /// Call it once the polynomials have been copied.
    void check_unchanged() const;

private:
    /// Only a large raw file stays mapped, and only while descriptors are plentiful.
    std::optional<MappedFile> file_;
    std::vector<std::byte> decoded_;
    std::vector<Polynomial> polynomials_;
};

}  // namespace millrace

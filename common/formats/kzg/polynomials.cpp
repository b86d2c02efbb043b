#include "common/formats/kzg/polynomials.hpp"

#include <cstring>

#include "common/formats/kzg/scalar_text.hpp"
#include "common/formats/primes.hpp"
#include "common/os/process_setup.hpp"

namespace millrace {
namespace {

Limb limb_of_big_endian(const std::byte* scalar, std::size_t index) {
    Limb limb = 0;
    std::memcpy(&limb, scalar + scalar_bytes - (index + 1) * sizeof(Limb), sizeof(limb));
    return __builtin_bswap64(limb);
}

void check_whole_scalars(std::size_t size_bytes, const std::string& name, std::uint64_t first_scalar) {
    if (size_bytes % scalar_bytes == 0) return;
    fail(Fault::input, "{} ends inside scalar {} (counting from 0): it has {} bytes, and a scalar takes {}.", name,
         first_scalar + size_bytes / scalar_bytes, size_bytes, scalar_bytes);
}

void check_polynomial_length(std::uint64_t scalars, const KzgShape& setup, const std::string& name) {
    if (setup.takes_length(scalars)) return;
    if (scalars == 0) fail(Fault::input, "{} has a polynomial of no scalars.", name);
    if (setup.takes_blobs) {
        fail(Fault::input, "{} has a polynomial of {} scalars, but a blob has exactly {}.{}", name, scalars,
             setup.points,
             scalars % setup.points == 0 ? fmt::format(" A length of {} cuts it into blobs.", setup.points) : "");
    }
    fail(Fault::input,
         "{0} has a polynomial of {1} scalars, but the setup has {2} points: its scalar {2} (counting from 0) is the "
         "first too many.",
         name, scalars, setup.points);
}

void check_below_modulus(Polynomial scalars, CurveId curve, const std::string& name, std::uint64_t first_scalar) {
    constexpr std::size_t top = Scalar::limb_count - 1;
    const Scalar modulus = scalar_modulus(curve);
    for (std::size_t offset = 0; offset < scalars.size(); offset += scalar_bytes) {
        if (limb_of_big_endian(&scalars[offset], top) < modulus.limb[top]) continue;
        Scalar value{};
        for (std::size_t i = 0; i <= top; ++i) value.limb[i] = limb_of_big_endian(&scalars[offset], i);
        if (value < modulus) continue;
        fail(Fault::input, "{}: scalar {} (counting from 0) is past the modulus of {}. Scalars are big-endian.", name,
             first_scalar + offset / scalar_bytes, curve_name(curve));
    }
}

std::vector<Polynomial> cut_into_polynomials(std::span<const std::byte> bytes, const KzgShape& setup,
                                             std::optional<std::uint64_t> wanted_length, const std::string& name) {
    check_whole_scalars(bytes.size(), name, 0);
    const std::uint64_t scalars = bytes.size() / scalar_bytes, length = wanted_length.value_or(scalars);
    if (length > 0 && scalars % length != 0) {
        fail(Fault::input, "{} ends inside polynomial {} (counting from 0): its {} scalars are no multiple of {}.",
             name, scalars / length, scalars, length);
    }
    check_polynomial_length(length, setup, name);
    if (scalars / length > max_job_polynomials) {
        fail(Fault::input, "{} has {} polynomials of that length, and a job takes at most {}.", name, scalars / length,
             max_job_polynomials);
    }
    check_below_modulus(bytes, setup.curve, name, 0);
    std::vector<Polynomial> polynomials(scalars / length);
    for (std::size_t index = 0; index < polynomials.size(); ++index) {
        polynomials[index] = bytes.subspan(index * length * scalar_bytes, length * scalar_bytes);
    }
    return polynomials;
}

}  // namespace

void check_polynomial(Polynomial polynomial, const KzgShape& setup, const std::string& name,
                      std::uint64_t first_scalar) {
    check_whole_scalars(polynomial.size(), name, first_scalar);
    check_polynomial_length(polynomial.size() / scalar_bytes, setup, name);
    check_below_modulus(polynomial, setup.curve, name, first_scalar);
}

PolynomialFile::PolynomialFile(MappedFile file, const KzgShape& setup, std::optional<std::uint64_t> length) {
    if (auto decoded = decode_scalar_text(file)) {
        file.check_unchanged();
        decoded_ = std::move(*decoded);
        polynomials_ = cut_into_polynomials(decoded_, setup, length, file.name());
        return;
    }
    constexpr std::size_t max_copied_bytes = 1 << 20;
    const bool stays_mapped = file.bytes().size() > max_copied_bytes &&
                              static_cast<std::uint64_t>(file.descriptor().get()) < open_file_limit() / 4;
    if (!stays_mapped) decoded_.assign(file.bytes().begin(), file.bytes().end());
    try {
        polynomials_ = cut_into_polynomials(stays_mapped ? file.bytes() : decoded_, setup, length, file.name());
    } catch (const Error& error) {
        file.check_unchanged();
        const std::string reason = why_not_scalar_text(file);
        if (reason.empty()) throw;
        fail(error.fault(), "{} {}", error.what(), reason);
    }
    file.check_unchanged();
    if (stays_mapped) file_ = std::move(file);
}

void PolynomialFile::check_unchanged() const {
    if (file_) file_->check_unchanged();
}

}  // namespace millrace

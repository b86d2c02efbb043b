#include "common/formats/primes.hpp"

#include <cctype>
#include <cstring>

#include "common/algebra/curves.hpp"

namespace millrace {

Scalar scalar_modulus(CurveId curve) {
    return with_curve(curve, []<class Curve>(Curve) { return Curve::Fr::modulus(); });
}

CurveId curve_of_scalar_prime(std::span<const std::byte> prime, const MappedFile& file) {
    for (const CurveId curve : {CurveId::bn254, CurveId::bls12_381}) {
        const Scalar modulus = scalar_modulus(curve);
        if (prime.size() == sizeof(modulus) && std::memcmp(prime.data(), &modulus, sizeof(modulus)) == 0) return curve;
    }
    fail(Fault::input,
         "{} is over an unsupported prime ({} bytes). The curves are BN254 and BLS12-381: compile with circom's "
         "--prime bn128 or --prime bls12381.",
         file.name(), prime.size());
}

std::optional<CurveId> curve_named(std::string_view name) {
    std::string letters;
    for (const unsigned char character : name) {
        if (std::isalnum(character) != 0) letters += static_cast<char>(std::tolower(character));
    }
    if (letters == "bn128" || letters == "bn254" || letters == "altbn128") return CurveId::bn254;
    if (letters == "bls12381") return CurveId::bls12_381;
    return std::nullopt;
}

}  // namespace millrace

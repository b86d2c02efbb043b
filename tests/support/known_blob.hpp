#pragma once

#include <random>

#include "tests/support/blob_setup.hpp"

namespace millrace::testing {

/// What a blob must give with a setup whose tau is known, by the definitions and with no FFT or MSM.
class KnownBlob {
public:
    using Fr = Bls12381::Fr;

    /// The polynomial has a few terms, of all degrees, so it is quick to evaluate.
    KnownBlob(const Fr& tau, std::uint64_t seed) : tau_(tau) {
        std::mt19937_64 random(seed);
        for (const std::uint64_t degree : {0UL, 63UL, 64UL, 4095UL, random() % 4096, random() % 4096})
            terms_.emplace_back(degree, Fr::from_u64(random()).inverse());
    }

    [[nodiscard]] Fr at(const Fr& x) const {
        Fr sum = Fr::zero();
        for (const auto& [degree, coefficient] : terms_) sum += coefficient * power(x, degree);
        return sum;
    }
    /// Where the extended blob's scalar of that index lies.
    static Fr place(std::size_t index) {
        static const Fr root = params_domain<Bls12381>(13).root;
        return power(root, reversed_bits(index, 13));
    }
    static std::string digits(const Fr& value) {
        const Scalar plain = value.to_int();
        return fmt::format("{:016x}{:016x}{:016x}{:016x}", plain.limb[3], plain.limb[2], plain.limb[1], plain.limb[0]);
    }
    /// The blob is the first 4,096.
    [[nodiscard]] std::string scalars(std::size_t first = 0, std::size_t count = blob_scalars) const {
        std::string text;
        for (std::size_t index = first; index < first + count; ++index) text += digits(at(place(index)));
        return text;
    }

    [[nodiscard]] std::string commitment() const { return point(at(tau_)); }
    [[nodiscard]] std::string proof_at(const Fr& z) const { return point((at(tau_) - at(z)) * (tau_ - z).inverse()); }
    [[nodiscard]] std::string cell_proof(std::size_t cell) const {
        const Fr constant = power(place(64 * cell), 64);
        Fr remainder = Fr::zero();
        for (const auto& [degree, coefficient] : terms_)
            remainder += coefficient * power(constant, degree / 64) * power(tau_, degree % 64);
        return point((at(tau_) - remainder) * (power(tau_, 64) - constant).inverse());
    }

private:
    static std::string point(const Fr& logarithm) {
        return "0x" + compressed_hex(multiply(Bls12381::g1, logarithm.to_int()).to_affine());
    }

    Fr tau_;
    std::vector<std::pair<std::uint64_t, Fr>> terms_;
};

}  // namespace millrace::testing

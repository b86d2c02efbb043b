#pragma once

#include <random>

#include "cli/setup/fixed_base.hpp"
#include "cli/setup/lagrange.hpp"
#include "common/base/progress_line.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/os/random_bytes.hpp"

/// What a Groth16 key of either format is made from.
namespace millrace {

template <class Fr>
struct Trapdoor {
    Fr tau, alpha, beta, gamma, delta;

    static Trapdoor draw(std::optional<std::uint64_t> seed, const Domain<Fr>& domain) {
        std::mt19937_64 seeded(seed.value_or(0));
        const auto next = [&] {
            Fr value;
            do {
                for (Limb& limb : value.montgomery.limb) limb = seed ? seeded() : random_value<Limb>();
                // tau must lie on neither the domain nor its coset; the same test does the others no harm.
            } while (!value.is_reduced() || value.is_zero() || vanishing_at(domain, value).is_zero() ||
                     vanishing_at(domain, value * domain.shift.inverse()).is_zero());
            return value;
        };
        return {next(), next(), next(), next(), next()};
    }
};

/// Each wire's polynomials in A, B and C at tau.
template <class Fr>
struct WireValues {
    std::vector<Fr> a, b, c;
    /// The terms of A and B, with the rows that are appended for the inputs.
    std::uint64_t matrix_entries = 0;

    static WireValues of(const MappedFile& r1cs, const R1csHeader& circuit, const Domain<Fr>& domain, const Fr& tau) {
        const std::vector<Fr> rows = lagrange_values(domain, tau, Fr::one(), circuit.key_rows());
        WireValues values;
        for (std::vector<Fr>* sums : {&values.a, &values.b, &values.c}) sums->resize(circuit.wires);
        for_each_constraint(r1cs, [&](std::uint64_t row, const Constraint& constraint) {
            // The extra factor R lets a plain coefficient stand in for its Montgomery form.
            const Fr weight = Fr::from_int(rows.at(row).montgomery);
            for (const Term& term : constraint.a) values.a.at(term.wire) += weight * Fr{term.coefficient};
            for (const Term& term : constraint.b) values.b.at(term.wire) += weight * Fr{term.coefficient};
            for (const Term& term : constraint.c) values.c.at(term.wire) += weight * Fr{term.coefficient};
            values.matrix_entries += constraint.a.size() + constraint.b.size();
        });
        for (std::uint64_t wire = 0; wire <= circuit.publics; ++wire)
            values.a[wire] += rows[circuit.constraints + wire];
        values.matrix_entries += circuit.publics + 1;
        return values;
    }

    /// Gives beta a + alpha b + c over `divisor`, for the wires from `first_wire` on.
    [[nodiscard]] auto combined(const Trapdoor<Fr>& secret, const Fr& divisor, std::uint64_t first_wire) const {
        return [this, &secret, first_wire, inverse = divisor.inverse()](std::uint64_t index) {
            const std::uint64_t wire = first_wire + index;
            return (secret.beta * a[wire] + secret.alpha * b[wire] + c[wire]) * inverse;
        };
    }
};

/// Makes a key's points a chunk at a time, and shows how far it has come.
class PointMaker {
public:
    PointMaker(ProgressLine& progress, std::uint64_t all_points) : progress_(progress), all_points_(all_points) {}

    /// Passes `scalar_at(i)` times the base to `take`, for each i below `count`.
    template <class F, class ScalarAt, class Take>
    void make(const FixedBase<F>& base, std::uint64_t count, const ScalarAt& scalar_at, const Take& take) {
        constexpr std::uint64_t chunk_points = 1 << 17;
        for (std::uint64_t first = 0; first < count; first += chunk_points) {
            progress_.show(fmt::format("setup: {}% of {} points", 100 * made_ / all_points_, all_points_));
            std::vector<Scalar> scalars(std::min(chunk_points, count - first));
            parallel_ranges(scalars.size(), 4096, [&](std::size_t begin, std::size_t end) {
                for (std::size_t i = begin; i < end; ++i) scalars[i] = scalar_at(first + i).to_int();
            });
            take(base.multiples(scalars));
            made_ += scalars.size();
        }
    }

private:
    ProgressLine& progress_;
    std::uint64_t all_points_, made_ = 0;
};

}  // namespace millrace

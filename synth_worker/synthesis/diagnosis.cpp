#include "synth_worker/synthesis/diagnosis.hpp"

#include <atomic>
#include <optional>

#include "common/formats/bellman/decoded_key.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/matrices/violation.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

/// A weighted sum of the entries of A and B, so it depends neither on their order nor on how they are split.
/// It tells files apart that were mixed up by accident, and claims no more.
template <class Fr>
class Fingerprint {
public:
    /// `coefficient` may have any constant factor, which the sum then has too.
    void add(std::uint64_t line, std::uint32_t wire, const Scalar& coefficient) {
        sum_ += Fr{coefficient} * Fr{Scalar{mix(mix(line) + wire), 1}};
    }

    [[nodiscard]] const Fr& sum() const { return sum_; }

private:
    static Limb mix(Limb value) {
        const DoubleLimb product = DoubleLimb{value + 0x243f6a8885a308d3} * 0x9e3779b97f4a7c15;
        return static_cast<Limb>(product) ^ static_cast<Limb>(product >> 64);
    }

    Fr sum_ = Fr::zero();
};

/// The fingerprint that the plain coefficients give.
template <class Fr>
Fr fingerprint_of_key(const MappedFile& key) {
    const UnalignedSpan<ZkeyEntry> entries = read_key_entries(key);
    Fingerprint<Fr> fingerprint;
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const ZkeyEntry entry = entries[index];
        fingerprint.add(2 * std::uint64_t{entry.row} + entry.matrix, entry.wire,
                        UnalignedSpan<Scalar>(entry.coefficient, 1)[0]);
    }
    key.drop_pages(entries.bytes());
    return Fr{Fr{fingerprint.sum().to_int()}.to_int()};
}

template <class Fr>
void check_constraints(const MappedFile& r1cs, const MappedFile& witness, const MappedFile& key) {
    Fingerprint<Fr> fingerprint;
    const auto violation = find_violation(r1cs, witness, [&](std::uint64_t index, const Constraint& constraint) {
        for (const Term& term : constraint.a) fingerprint.add(2 * index, term.wire, term.coefficient);
        for (const Term& term : constraint.b) fingerprint.add(2 * index + 1, term.wire, term.coefficient);
    });
    const R1csHeader header = read_r1cs_header(r1cs);
    for (std::uint32_t wire = 0; wire <= header.publics; ++wire) {
        fingerprint.add(2 * (header.constraints + wire), wire, Scalar{1});
    }
    // A .params has no matrices to compare with.
    const bool same_circuit = !detect_format(key).holds_constraints || fingerprint.sum() == fingerprint_of_key<Fr>(key);

    key.check_unchanged();
    if (!same_circuit) {
        fail(Fault::input,
             "{} does not match {}: their constraints differ. Were they built from the same circuit, and is the key "
             "undamaged?",
             r1cs.name(), key.name());
    }
    if (violation) throw Error(Fault::job, violation->describe(r1cs, witness));
}

template <class F>
void check_section(const MappedFile& key, std::string_view section, UnalignedSpan<Affine<F>> points, const F& b) {
    constexpr std::size_t grain = 1 << 14;
    std::atomic<std::uint64_t> first_bad = points.size();
    parallel_ranges(points.size(), grain, [&](std::size_t begin, std::size_t end) {
        for (std::uint64_t index = begin; index < end && index < first_bad; ++index) {
            if (points[index].is_on_curve(b)) continue;
            for (std::uint64_t known = first_bad; index < known;) first_bad.compare_exchange_weak(known, index);
        }
        key.drop_pages(points.subspan(begin, end - begin).bytes());
    });
    key.check_unchanged();
    if (first_bad < points.size()) {
        fail(Fault::input, "{} is damaged: point {} of its {} section is off the curve. Fetch or build the key again.",
             key.name(), first_bad.load(), section);
    }
}

template <class Curve>
void check_points(const MappedFile& file) {
    const ProvingKey<Curve> key = read_proving_key<Curve>(file);
    const auto check_header = [&](std::string_view name, const auto& point, const auto& b) {
        if (point.is_on_curve(b) && !point.is_infinity()) return;
        fail(Fault::input, "{} is damaged: the point {} in its header is {}. Fetch or build the key again.",
             file.name(), name, point.is_infinity() ? "at infinity" : "off the curve");
    };
    check_header("alpha1", key.verifying_key.alpha, Curve::b1);
    check_header("beta1", key.beta1, Curve::b1);
    check_header("beta2", key.verifying_key.beta, Curve::b2);
    check_header("gamma2", key.verifying_key.gamma, Curve::b2);
    check_header("delta1", key.delta1, Curve::b1);
    check_header("delta2", key.verifying_key.delta, Curve::b2);
    check_section(file, "IC", UnalignedSpan<G1Affine<Curve>>(key.verifying_key.ic), Curve::b1);
    check_section(file, "A", key.a, Curve::b1);
    check_section(file, "B1", key.b1, Curve::b1);
    check_section(file, "B2", key.b2, Curve::b2);
    check_section(file, "L", key.l, Curve::b1);
    check_section(file, "H", key.h, Curve::b1);
}

}  // namespace

void check_witness_satisfies(const MappedFile& r1cs, const MappedFile& witness, const MappedFile& key) {
    const KeyHeader header = read_key_header(key);
    check_r1cs_fits_key(r1cs, header, key.name());
    read_witness(witness, header, key.name());
    with_curve(header.curve, [&]<class Curve>(Curve) { check_constraints<typename Curve::Fr>(r1cs, witness, key); });
}

void check_key_points(const MappedFile& key) {
    // Decoding has checked them.
    if (const Format& format = detect_format(key); format.decode != nullptr && format.inspect(key).decoded_bytes == 0)
        return;
    const KeyHeader header = read_key_header(key);
    if (header.format == KeyFormat::params) return check_params_points(key);
    with_curve(header.curve, [&]<class Curve>(Curve) { check_points<Curve>(key); });
}

}  // namespace millrace

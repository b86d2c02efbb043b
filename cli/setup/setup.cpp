#include "cli/setup/setup.hpp"

#include <bit>
#include <limits>

#include "cli/setup/key_scalars.hpp"
#include "cli/setup/params_writer.hpp"
#include "common/base/units.hpp"
#include "common/formats/snarkjs/container.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/snarkjs_json.hpp"
#include "common/formats/snarkjs/zkey.hpp"
#include "common/os/host_memory.hpp"

namespace millrace {
namespace {

template <class Curve>
class KeyWriter {
public:
    using Fr = typename Curve::Fr;

    KeyWriter(const MappedFile& r1cs, const R1csHeader& circuit, OutputFile& output, std::optional<std::uint64_t> seed)
        : r1cs_(r1cs),
          circuit_(circuit),
          domain_(zkey_domain<Curve>(std::bit_width(circuit.key_rows() - 1))),
          secret_(Trapdoor<Fr>::draw(seed, domain_)),
          wires_(evaluate_wires()),
          g1_(Curve::g1, 3 * circuit.wires + domain_.size()),
          g2_(Curve::g2, circuit.wires),
          writer_(output, "zkey", 1, static_cast<std::uint32_t>(ZkeySection::contributions)) {}

    VerifyingKey<Curve> write() {
        const std::uint64_t wires = circuit_.wires, inputs = circuit_.publics + 1;
        VerifyingKey<Curve> key = write_header();
        points_.make(g1_, inputs, wires_.combined(secret_, secret_.gamma, 0),
                     [&](const auto& points) { key.ic.insert(key.ic.end(), points.begin(), points.end()); });
        begin_section(ZkeySection::ic, std::span(key.ic).size_bytes());
        writer_.write_bytes(std::as_bytes(std::span(key.ic)));
        write_matrices();
        write_points(ZkeySection::a, g1_, wires, [&](std::uint64_t wire) { return wires_.a[wire]; });
        write_points(ZkeySection::b1, g1_, wires, [&](std::uint64_t wire) { return wires_.b[wire]; });
        write_points(ZkeySection::b2, g2_, wires, [&](std::uint64_t wire) { return wires_.b[wire]; });
        write_points(ZkeySection::l, g1_, wires - inputs, wires_.combined(secret_, secret_.delta, inputs));
        wires_ = {};
        const std::vector<Fr> quotient = quotient_basis();
        write_points(ZkeySection::h, g1_, quotient.size(), [&](std::uint64_t index) { return quotient[index]; });

        // No ceremony stands behind the key: a blank hash of the circuit, and no contributions.
        constexpr std::array<std::byte, 64 + sizeof(std::uint32_t)> record{};
        begin_section(ZkeySection::contributions, record.size());
        writer_.write(record);
        writer_.finish();
        return key;
    }

private:
    using ScalarAt = std::function<Fr(std::uint64_t index)>;

    WireValues<Fr> evaluate_wires() {
        progress_.show("setup: reading the circuit");
        WireValues<Fr> values = WireValues<Fr>::of(r1cs_, circuit_, domain_, secret_.tau);
        if (values.matrix_entries > std::numeric_limits<std::uint32_t>::max()) {
            fail(Fault::input, "{} has {} terms in A and B, and a .zkey holds fewer than 2^32", r1cs_.name(),
                 values.matrix_entries);
        }
        return values;
    }

    /// a b - c is (x^n - 1) q(x) with q of degree below n, and x^n - 1 is a constant on the coset. So its value at
    /// tau is a weighted sum of its values there; these are the weights, over delta.
    [[nodiscard]] std::vector<Fr> quotient_basis() const {
        const Fr scale =
            vanishing_at(domain_, secret_.tau) * (vanishing_at(domain_, domain_.shift) * secret_.delta).inverse();
        return lagrange_values(domain_, secret_.tau * domain_.shift.inverse(), scale, domain_.size());
    }

    VerifyingKey<Curve> write_header() {
        constexpr std::uint32_t groth16 = 1;
        begin_section(ZkeySection::protocol, sizeof(groth16));
        writer_.write(groth16);

        const auto in_g1 = g1_.multiples({{secret_.alpha.to_int(), secret_.beta.to_int(), secret_.delta.to_int()}});
        const auto in_g2 = g2_.multiples({{secret_.beta.to_int(), secret_.gamma.to_int(), secret_.delta.to_int()}});
        VerifyingKey<Curve> key{.alpha = in_g1[0], .beta = in_g2[0], .gamma = in_g2[1], .delta = in_g2[2]};
        begin_section(ZkeySection::header, 5 * sizeof(std::uint32_t) + sizeof(typename Curve::Fp) + sizeof(Fr) +
                                               std::span(in_g1).size_bytes() + std::span(in_g2).size_bytes());
        writer_.write_prime(Curve::Fp::modulus());
        writer_.write_prime(Fr::modulus());
        for (const std::uint64_t count : {circuit_.wires, circuit_.publics, domain_.size()}) {
            writer_.write(static_cast<std::uint32_t>(count));
        }
        writer_.write(key.alpha);
        writer_.write(in_g1[1]);
        writer_.write(key.beta);
        writer_.write(key.gamma);
        writer_.write(in_g1[2]);
        writer_.write(key.delta);
        return key;
    }

    void write_matrices() {
        std::uint64_t entries_left = wires_.matrix_entries;
        begin_section(ZkeySection::matrices, sizeof(std::uint32_t) + entries_left * sizeof(ZkeyEntry));
        writer_.write(static_cast<std::uint32_t>(entries_left));
        const Fr r_squared = Fr::from_int(Fr::M::r_squared);
        const auto write_entry = [&](std::uint32_t matrix, std::uint64_t row, const Term& term) {
            if (entries_left-- == 0) fail(Fault::input, "{} was changed while it was in use", r1cs_.name());
            ZkeyEntry entry{matrix, static_cast<std::uint32_t>(row), term.wire};
            const Fr stored = Fr{term.coefficient} * r_squared;
            std::memcpy(entry.coefficient, &stored, sizeof(stored));
            writer_.write(entry);
        };
        for_each_constraint(r1cs_, [&](std::uint64_t row, const Constraint& constraint) {
            for (const Term& term : constraint.a) write_entry(0, row, term);
            for (const Term& term : constraint.b) write_entry(1, row, term);
        });
        for (std::uint32_t wire = 0; wire <= circuit_.publics; ++wire) {
            write_entry(0, circuit_.constraints + wire, {wire, Scalar{1}});
        }
    }

    template <class F>
    void write_points(ZkeySection section, const FixedBase<F>& base, std::uint64_t count, const ScalarAt& scalar_at) {
        begin_section(section, count * sizeof(Affine<F>));
        points_.make(base, count, scalar_at,
                     [&](const auto& points) { writer_.write_bytes(std::as_bytes(std::span(points))); });
    }

    void begin_section(ZkeySection section, std::uint64_t size_bytes) {
        writer_.begin_section(static_cast<std::uint32_t>(section), size_bytes);
    }

    const MappedFile& r1cs_;
    R1csHeader circuit_;
    ProgressLine progress_;
    Domain<Fr> domain_;
    Trapdoor<Fr> secret_;
    WireValues<Fr> wires_;
    FixedBase<typename Curve::Fp> g1_;
    FixedBase<typename Curve::Fp2> g2_;
    ContainerWriter writer_;
    PointMaker points_{progress_, 4 * circuit_.wires + domain_.size()};
};

void check_limits(const MappedFile& r1cs, const R1csHeader& circuit, unsigned two_adicity) {
    const unsigned max_log_rows = std::min(two_adicity, 31U);  // Both formats have 32 bits for the domain's size.
    if (circuit.key_rows() > std::uint64_t{1} << max_log_rows) {
        fail(Fault::input, "{} needs {} rows, and a key on {} holds 2^{}", r1cs.name(), circuit.key_rows(),
             curve_name(circuit.curve), max_log_rows);
    }
    const std::uint64_t needed_bytes = (3 * circuit.wires + std::bit_ceil(circuit.key_rows())) * sizeof(Scalar);
    if (const std::uint64_t available_bytes = available_memory_bytes(); needed_bytes > available_bytes) {
        fail(Fault::memory, "a key for {} needs {} of memory to make, and {} is available", r1cs.name(),
             format_bytes(needed_bytes), format_bytes(available_bytes));
    }
}

}  // namespace

std::string write_insecure_key(const MappedFile& r1cs, OutputFile& key, std::optional<std::uint64_t> seed) {
    const R1csHeader circuit = read_r1cs_header(r1cs);
    return with_curve(circuit.curve, [&]<class Curve>(Curve) {
        check_limits(r1cs, circuit, Curve::two_adicity);
        return verifying_key_to_json(KeyWriter<Curve>(r1cs, circuit, key, seed).write());
    });
}

std::string write_insecure_params(const MappedFile& r1cs, OutputFile& key, OutputFile& vk,
                                  std::optional<std::uint64_t> seed) {
    const R1csHeader circuit = read_r1cs_header(r1cs);
    if (circuit.curve != CurveId::bls12_381) {
        fail(Fault::input, "{} is for {}, and a .params is always on BLS12-381. Write a .zkey instead", r1cs.name(),
             curve_name(circuit.curve));
    }
    check_limits(r1cs, circuit, Bls12381::two_adicity);
    return verifying_key_to_json(write_params(r1cs, circuit, key, vk, seed));
}

}  // namespace millrace

#include "cli/setup/params_writer.hpp"

#include <bit>

#include "cli/setup/key_scalars.hpp"
#include "common/formats/point_encoding.hpp"

namespace millrace {
namespace {

using ParamsFr = Bls12381::Fr;

template <class F>
void append_points(std::span<const Affine<F>> points, std::string& bytes) {
    const std::size_t start = bytes.size();
    bytes.resize(start + points.size_bytes());
    auto* next = reinterpret_cast<std::byte*>(&bytes[start]);
    for (const Affine<F>& point : points) {
        encoding::write_coordinate(point.x, next);
        encoding::write_coordinate(point.y, next + sizeof(F));
        next += sizeof(point);
    }
}

std::string count_bytes(std::uint64_t count) {
    const std::uint32_t big_endian = __builtin_bswap32(count);
    return {reinterpret_cast<const char*>(&big_endian), sizeof(big_endian)};
}

/// A .params has no point at infinity. It leaves such points out of A and B, but cannot out of the wires' other arrays.
void check_every_wire_counts(const WireValues<ParamsFr>& wires, const MappedFile& r1cs) {
    for (std::size_t wire = 0; wire < wires.a.size(); ++wire) {
        if (!wires.a[wire].is_zero() || !wires.b[wire].is_zero() || !wires.c[wire].is_zero()) continue;
        fail(Fault::input, "wire {} of {} is in no constraint, which a .params cannot express. Write a .zkey instead",
             wire, r1cs.name());
    }
}

/// tau^i (tau^n - 1) / delta, for each degree that the quotient can have.
std::vector<ParamsFr> quotient_powers(const Domain<ParamsFr>& domain, const Trapdoor<ParamsFr>& secret) {
    std::vector<ParamsFr> powers(domain.size() - 1);
    ParamsFr next = vanishing_at(domain, secret.tau) * secret.delta.inverse();
    for (ParamsFr& each : powers) each = std::exchange(next, next * secret.tau);
    return powers;
}

}  // namespace

VerifyingKey<Bls12381> write_params(const MappedFile& r1cs, const R1csHeader& circuit, OutputFile& key, OutputFile& vk,
                                    std::optional<std::uint64_t> seed) {
    using encoding::Fp, encoding::Fp2;
    ProgressLine progress;
    progress.show("setup: reading the circuit");
    const auto domain = params_domain<Bls12381>(std::bit_width(circuit.key_rows() - 1));
    const auto secret = Trapdoor<ParamsFr>::draw(seed, domain);
    auto wires = WireValues<ParamsFr>::of(r1cs, circuit, domain, secret.tau);
    check_every_wire_counts(wires, r1cs);

    const auto finite = [](const std::vector<ParamsFr>& values) {
        return values.size() - std::count(values.begin(), values.end(), ParamsFr::zero());
    };
    const FixedBase<Fp> g1(Bls12381::g1, 3 * circuit.wires + domain.size());
    const FixedBase<Fp2> g2(Bls12381::g2, finite(wires.b));
    PointMaker points(progress, circuit.wires + domain.size() + finite(wires.a) + 2 * finite(wires.b));

    const auto in_g1 = g1.multiples({{secret.alpha.to_int(), secret.beta.to_int(), secret.delta.to_int()}});
    const auto in_g2 = g2.multiples({{secret.beta.to_int(), secret.gamma.to_int(), secret.delta.to_int()}});
    VerifyingKey<Bls12381> verifying{.alpha = in_g1[0], .beta = in_g2[0], .gamma = in_g2[1], .delta = in_g2[2]};
    const std::uint64_t inputs = circuit.publics + 1;
    points.make(g1, inputs, wires.combined(secret, secret.gamma, 0),
                [&](const auto& made) { verifying.ic.insert(verifying.ic.end(), made.begin(), made.end()); });

    std::string bytes;
    append_points(std::span(in_g1).first(2), bytes);
    append_points(std::span(in_g2).first(2), bytes);
    append_points(std::span(in_g1).last(1), bytes);
    append_points(std::span(in_g2).last(1), bytes);
    append_points<Fp>(verifying.ic, bytes += count_bytes(inputs));
    vk.write(bytes);
    key.write(bytes);

    const auto write_array = [&](const auto& base, std::uint64_t count, const auto& scalar_at) {
        key.write(count_bytes(count));
        points.make(base, count, scalar_at, [&](const auto& made) {
            bytes.clear();
            append_points(std::span(made), bytes);
            key.write(bytes);
        });
    };
    const auto write_list = [&](const auto& base, const std::vector<ParamsFr>& scalars) {
        write_array(base, scalars.size(), [&](std::uint64_t index) { return scalars[index]; });
    };
    write_list(g1, quotient_powers(domain, secret));
    write_array(g1, circuit.wires - inputs, wires.combined(secret, secret.delta, inputs));
    std::erase(wires.a, ParamsFr::zero());
    std::erase(wires.b, ParamsFr::zero());
    write_list(g1, wires.a);
    write_list(g1, wires.b);
    write_list(g2, wires.b);
    return verifying;
}

}  // namespace millrace

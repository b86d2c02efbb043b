#include "common/formats/kzg/kzg_setup.hpp"

#include <algorithm>

#include "common/algebra/pairing.hpp"
#include "common/formats/key_header.hpp"
#include "common/formats/kzg/ptau.hpp"
#include "common/formats/kzg/trusted_setup.hpp"
#include "common/formats/snarkjs/container.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

struct PtauPowers {
    CurveId curve;
    std::uint64_t count;
    /// Exactly `count` points.
    std::span<const std::byte> bytes;
    /// Commitments need none of these, so the section may be absent or short.
    std::span<const std::byte> g2_bytes;
};

CurveId curve_of_base_prime(std::span<const std::byte> prime, const MappedFile& file) {
    const auto is = [&](const auto& modulus) {
        return prime.size() == sizeof(modulus) && std::memcmp(prime.data(), &modulus, sizeof(modulus)) == 0;
    };
    if (is(Bn254::Fp::modulus())) return CurveId::bn254;
    if (is(Bls12381::Fp::modulus())) return CurveId::bls12_381;
    fail(Fault::input, "{} is damaged or on an unsupported curve: its header's prime is not BN254's or BLS12-381's",
         file.name());
}

PtauPowers find_ptau_powers(const MappedFile& file) {
    const Container container(file, FileKind::ptau, ptau_version);
    SectionReader header = container.section(static_cast<std::uint32_t>(PtauSection::header), "header");
    const CurveId curve = curve_of_base_prime(header.read_prime(), file);
    const auto power = header.read<std::uint32_t>();
    return with_curve(curve, [&]<class Curve>(Curve) {
        if (power > Curve::two_adicity) {
            fail(Fault::input, "{} is damaged: its header gives the power {}, but {} allows {}", file.name(), power,
                 curve_name(curve), Curve::two_adicity);
        }
        SectionReader powers = container.section(static_cast<std::uint32_t>(PtauSection::tau_g1), "tauG1");
        constexpr auto g2_section = static_cast<std::uint32_t>(PtauSection::tau_g2);
        return PtauPowers{
            curve, ptau_points(power), powers.read_rest<G1Affine<Curve>>(ptau_points(power)).bytes(),
            container.has(g2_section) ? container.section(g2_section, "tauG2").rest() : std::span<const std::byte>{}};
    });
}

[[noreturn]] void fail_as_other_setup(const MappedFile& file, CurveId curve, std::uint64_t count) {
    fail(Fault::input, "{} is not a setup of {} or more points on {}", file.name(), count, curve_name(curve));
}

/// Returns what is wrong, or null. Both coordinates are stored, so damage leaves no point on the curve.
template <class Curve>
const char* defect_of_power(const G1Affine<Curve>& point, std::size_t index) {
    if (point.is_infinity()) return "is all zeros";
    if (!point.is_on_curve(Curve::b1)) return "is off the curve";
    // A worker's self-test uses the first few, and would blame its device.
    constexpr std::size_t tested_points = 64;
    if (index < tested_points && !Pairing<Curve>::is_in_g1(point)) return "is outside the group";
    return index == 0 && point != Curve::g1 ? "is not the generator" : nullptr;
}

template <class Curve>
std::optional<G2Affine<Curve>> read_tau(const PtauPowers& powers) {
    const UnalignedSpan<G2Affine<Curve>> points(powers.g2_bytes.data(),
                                                powers.g2_bytes.size() / sizeof(G2Affine<Curve>));
    const bool is_sound =
        points.size() >= 2 && points[0] == Curve::g2 && !points[1].is_infinity() && Pairing<Curve>::is_in_g2(points[1]);
    return is_sound ? std::optional(points[1]) : std::nullopt;
}

template <class Curve>
KzgSetup<Curve> read_ptau(const MappedFile& file, std::uint64_t count) {
    const PtauPowers powers = find_ptau_powers(file);
    if (powers.curve != Curve::id || count > powers.count) fail_as_other_setup(file, Curve::id, count);
    const UnalignedSpan<G1Affine<Curve>> points(powers.bytes.data(), count);

    constexpr std::size_t grain = 1 << 13;
    std::vector<std::pair<std::size_t, const char*>> defects((count + grain - 1) / grain);
    parallel_ranges(count, grain, [&](std::size_t begin, std::size_t end) {
        const char* defect = nullptr;
        while (begin < end && (defect = defect_of_power<Curve>(points[begin], begin)) == nullptr) ++begin;
        if (defect != nullptr) defects[begin / grain] = {begin, defect};
    });
    file.check_unchanged();
    for (const auto& [index, defect] : defects) {
        if (defect == nullptr) continue;
        fail(Fault::input, "{} is damaged: point {} of its tauG1 section, at byte {}, {}. Fetch it again.", file.name(),
             index, points.subspan(index, 1).bytes().data() - file.bytes().data(), defect);
    }
    return {.points = points,
            .done_with = [&file](std::span<const std::byte> part) { file.drop_pages(part); },
            .tau = read_tau<Curve>(powers)};
}

}  // namespace

KzgShape read_setup_header(const MappedFile& file) {
    if (is_trusted_setup(file)) return read_trusted_setup_header(file);
    const PtauPowers powers = find_ptau_powers(file);
    const std::uint64_t g2_points = with_curve(powers.curve, [&]<class Curve>(Curve) {
        return read_tau<Curve>(powers) ? powers.g2_bytes.size() / sizeof(G2Affine<Curve>) : 0;
    });
    return {powers.curve, std::min(powers.count, max_setup_points), false, g2_points};
}

template <class Curve>
KzgSetup<Curve> read_setup(const MappedFile& file, std::uint64_t count) {
    if (!is_trusted_setup(file)) return read_ptau<Curve>(file, count);
    if constexpr (Curve::id == CurveId::bls12_381) {
        if (count <= blob_scalars) {
            KzgSetup<Curve> setup = read_trusted_setup(file);
            setup.points = setup.points.subspan(0, count);
            return setup;
        }
    }
    fail_as_other_setup(file, Curve::id, count);
}

template KzgSetup<Bn254> read_setup(const MappedFile&, std::uint64_t);
template KzgSetup<Bls12381> read_setup(const MappedFile&, std::uint64_t);

}  // namespace millrace

#include "common/formats/kzg/trusted_setup.hpp"

#include <algorithm>
#include <bit>

#include "common/algebra/batch.hpp"
#include "common/algebra/domain.hpp"
#include "common/algebra/linear_combination.hpp"
#include "common/algebra/pairing.hpp"
#include "common/circuit/kzg_parts.hpp"
#include "common/formats/kzg/setup_text.hpp"
#include "common/formats/point_compression.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

using LagrangePoint = G1Affine<Bls12381>;

constexpr unsigned blob_bits = std::countr_zero(blob_scalars);

/// The lowest index of a point of G1 for which `is_bad`, which is asked about all of them, in parallel.
std::optional<std::size_t> first_bad_index(const std::function<bool(std::size_t)>& is_bad) {
    std::array<bool, blob_scalars> bad{};
    parallel_ranges(blob_scalars, 64, [&](std::size_t begin, std::size_t end) {
        for (std::size_t index = begin; index < end; ++index) bad[index] = is_bad(index);
    });
    const std::size_t first = std::find(bad.begin(), bad.end(), true) - bad.begin();
    return first < blob_scalars ? std::optional(first) : std::nullopt;
}

std::vector<LagrangePoint> decompress_all(const SetupText& text, std::span<const StoredPoint<encoding::Fp>> stored) {
    std::vector<LagrangePoint> points(blob_scalars);
    const auto bad = first_bad_index([&](std::size_t index) {
        return encoding::decompress_point(stored[index].bytes.data(), points[index]) != nullptr;
    });
    if (bad) static_cast<void>(text.decompress(stored[*bad]));
    return points;
}

/// The Lagrange polynomials sum to 1, so any changed point shows in the sum. Only then is it worth finding.
void check_lagrange_sum(const SetupText& text, std::span<const LagrangePoint> points) {
    G1<Bls12381> excess = G1<Bls12381>::from_affine(-Bls12381::g1);
    for (const LagrangePoint& point : points) excess += point;
    if (excess.is_infinity()) return;

    if (points[0] == Bls12381::g1) text.fail_for_all("are powers of tau, where the Lagrange form belongs");
    for (std::size_t index = 0; index < points.size(); ++index) {
        const std::string& line = text.lagrange[index].place;
        if (G1<Bls12381>::from_affine(points[index]).doubled() == excess) text.fail_at(line, "has the wrong sign");
        const std::size_t first = std::find(points.begin(), points.end(), points[index]) - points.begin();
        if (first != index) text.fail_at(line, fmt::format("repeats {}", text.lagrange[first].place));
    }
    const auto outside =
        first_bad_index([&](std::size_t index) { return !Pairing<Bls12381>::is_in_g1(points[index]); });
    if (outside) text.fail_at(text.lagrange[*outside].place, "has a point that is outside the group G1");
    text.fail_for_all("do not sum to the generator");
}

/// The commitment to the polynomial x is tau, and its evaluations all differ, so any two swapped lines change it.
void check_lagrange_order(const SetupText& text, std::span<const LagrangePoint> points) {
    using Pairs = Pairing<Bls12381>;
    const G2Affine<Bls12381> tau = text.decompress(text.g2_powers[1]);
    if (!Pairs::is_in_g2(tau)) text.fail_at(text.g2_powers[1].place, "has a point that is outside the group G2");

    // The second half of the roots are the negatives of the first.
    constexpr std::size_t half = blob_scalars / 2;
    const Bls12381::Fr root = params_domain<Bls12381>(blob_bits).root;
    std::vector<G1<Bls12381>> differences(half);
    std::vector<Scalar> roots(half);
    Bls12381::Fr next_root = Bls12381::Fr::one();
    for (std::size_t index = 0; index < half; ++index, next_root *= root) {
        differences[index] = G1<Bls12381>::from_affine(points[index]) + -points[index + half];
        roots[index] = next_root.to_int();
    }
    std::vector<LagrangePoint> bases(half);
    batch_to_affine<encoding::Fp>(differences, bases);

    std::array<G1<Bls12381>, Scalar::limb_count> by_limb{};
    parallel_for(by_limb.size(), [&](std::size_t limb) {
        std::vector<BigInt<1>> parts(half);
        for (std::size_t index = 0; index < half; ++index) parts[index] = {roots[index].limb[limb]};
        by_limb[limb] = linear_combination<encoding::Fp, 1>(bases, parts);
        for (std::size_t bit = 0; bit < 64 * limb; ++bit) by_limb[limb] = by_limb[limb].doubled();
    });
    G1<Bls12381> commitment{};
    for (const G1<Bls12381>& part : by_limb) commitment += part;

    const Pairs::Lines one_lines = Pairs::prepare(Bls12381::g2), tau_lines = Pairs::prepare(tau);
    const Pairs::Term terms[] = {{commitment.to_affine(), &one_lines}, {-Bls12381::g1, &tau_lines}};
    if (Pairs::final_exponentiation(Pairs::miller_loop(terms)) == Pairs::Target::one()) return;
    text.fail_for_all(fmt::format("are out of order, or of another setup than {}", text.g2_powers[1].place));
}

}  // namespace

KzgShape read_trusted_setup_header(const MappedFile& file) {
    const SetupText text(file);
    return {CurveId::bls12_381, blob_scalars, true, text.g2_powers.size(), !text.monomials.empty()};
}

KzgSetup<Bls12381> read_trusted_setup(const MappedFile& file) {
    const auto text = std::make_shared<const SetupText>(file);
    const auto points = std::make_shared<std::vector<LagrangePoint>>(decompress_all(*text, text->lagrange));
    check_lagrange_sum(*text, *points);
    check_lagrange_order(*text, *points);
    for (std::size_t index = 0; index < blob_scalars; ++index) {
        const std::size_t reversed = reversed_bits(index, blob_bits);
        if (index < reversed) std::swap((*points)[index], (*points)[reversed]);
    }
    KzgSetup<Bls12381> setup{.points = UnalignedSpan<LagrangePoint>(*points),
                             .decoded = points,
                             .takes_blobs = true,
                             .tau = text->decompress(text->g2_powers[1])};
    if (text->monomials.empty() || text->g2_powers.size() <= scalars_per_cell) return setup;
    setup.read_cell_points = [text] {
        CellPoints<Bls12381> read{decompress_all(*text, text->monomials),
                                  text->decompress(text->g2_powers[scalars_per_cell])};
        if (!Pairing<Bls12381>::is_in_g2(read.tau_to_cell_size))
            text->fail_at(text->g2_powers[scalars_per_cell].place, "has a point that is outside the group G2");
        return read;
    };
    return setup;
}

}  // namespace millrace

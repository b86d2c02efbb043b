#include "common/formats/gnark/decoded_key.hpp"

#include <bit>
#include <numeric>

#include <algorithm>
#include "common/algebra/pairing.hpp"
#include "common/circuit/witness_layout.hpp"
#include "common/formats/decoded_output.hpp"
#include "common/formats/file_kind.hpp"
#include "common/formats/gnark/cursor.hpp"
#include "common/formats/gnark/key_layout.hpp"
#include "common/formats/gnark/verifying_key.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace::gnark {
namespace {

/// The file's first page, which is written last. Clusters store these files, so another layout needs another magic.
struct DecodedHeader {
    /// "mrgnark1", as little-endian text.
    static constexpr std::uint64_t current_magic = 0x316b72616e67726d;

    std::uint64_t magic, is_bls, is_version_08, wires, publics, domain_size, a_points, b_points, point_bytes,
        file_bytes, commitments, committed, vkey_bytes;

    static DecodedHeader of(const KeyHeader& key, std::uint64_t vkey_bytes) {
        return {current_magic,
                key.curve == CurveId::bls12_381,
                key.format == KeyFormat::gnark_08,
                key.wires,
                key.publics,
                key.domain_size,
                key.a_points,
                key.b_points,
                key.point_bytes,
                key.file_bytes,
                key.commitments,
                key.committed,
                vkey_bytes};
    }

    [[nodiscard]] KeyHeader key() const {
        return {.curve = is_bls != 0 ? CurveId::bls12_381 : CurveId::bn254,
                .format = is_version_08 != 0 ? KeyFormat::gnark_08 : KeyFormat::gnark,
                .wires = wires,
                .publics = publics,
                .domain_size = domain_size,
                .a_points = a_points,
                .b_points = b_points,
                .point_bytes = point_bytes,
                .file_bytes = file_bytes,
                .commitments = commitments,
                .committed = committed};
    }
};

std::uint64_t l_points(const KeyHeader& key) { return key.wires - key.publics - 1 - key.commitments - key.committed; }

/// The verifying key comes last, as gnark wrote it.
struct DecodedOffsets {
    explicit DecodedOffsets(const KeyHeader& key) : words(bitmap_words(WitnessLayout(key.shape()).size)) {
        const std::uint64_t g1_bytes =
            key.curve == CurveId::bn254 ? sizeof(G1Affine<Bn254>) : sizeof(G1Affine<Bls12381>);
        const auto next = [&](std::uint64_t bytes) {
            return std::exchange(vkey, DecodedOutput::after<std::byte>(vkey, bytes));
        };
        sizes = next(key.commitments * sizeof(std::uint64_t));
        bitmaps = next(2 * words * sizeof(std::uint64_t));
        h = next(key.domain_size * g1_bytes);
        l = next(l_points(key) * g1_bytes);
        a = next(key.a_points * g1_bytes);
        b1 = next(key.b_points * g1_bytes);
        b2 = next(key.b_points * 2 * g1_bytes);
        bases = next(key.committed * g1_bytes);
        sigma_bases = next(key.committed * g1_bytes);
    }

    /// In each of the two bitmaps, of the wires in A and in B.
    std::uint64_t words;
    std::uint64_t sizes = 0, bitmaps = 0, h = 0, l = 0, a = 0, b1 = 0, b2 = 0, bases = 0, sigma_bases = 0,
                  vkey = page_bytes;
};

template <class Curve>
void check_pair_on(const MappedFile& file, const KeyLayout& layout, const MappedFile& vkey) {
    const auto [key, beta1, delta1] = read_verifying_key<Curve>(vkey.bytes(), vkey.name());
    Cursor g1(file.bytes().subspan(layout.g1_offset), file.name()),
        g2(file.bytes().subspan(layout.g2_offset), file.name());
    bool is_same = key.publics() == layout.header.publics && key.commitments.size() == layout.header.commitments;
    for (const auto& point : {key.alpha, beta1, delta1})
        is_same &= g1.point<typename Curve::Fp>(layout.lone_form, "its header") == point;
    for (const auto& point : {key.beta, key.delta})
        is_same &= g2.point<typename Curve::Fp2>(layout.lone_form, "its header") == point;
    if (!is_same)
        fail(Fault::input, "{} is not the verifying key of {}. Are they from the same setup?", vkey.name(),
             file.name());
    std::vector own{key.gamma};
    for (const CommitmentKey<Curve>& each : key.commitments) own.insert(own.end(), {each.g, each.minus_sigma_g});
    if (std::ranges::any_of(own,
                            [](const auto& point) { return point.is_infinity() || !Pairing<Curve>::is_in_g2(point); }))
        fail(Fault::input, "{} is damaged: one of its points of G2 is at infinity or outside the group", vkey.name());
}

template <class Curve>
class Decoder {
public:
    Decoder(const MappedFile& key, KeyLayout layout, const MappedFile& vkey, const Descriptor& out,
            const DecodeProgress& progress)
        : key_(key),
          vkey_(vkey),
          layout_(std::move(layout)),
          offsets_(layout_.header),
          out_(key, &out, offsets_.vkey + vkey.bytes().size(), layout_.header.point_bytes, progress) {}

    void run() {
        using Fp = typename Curve::Fp;
        const KeyHeader& key = layout_.header;
        store_bitmap(0, layout_.a);
        store_bitmap(1, layout_.b1);
        // Z is in bit-reversed order already. Its last point may be absent, and stays at infinity.
        decode<Fp>(layout_.z, offsets_.h);
        decode<Fp>(layout_.k, offsets_.l);
        decode<Fp>(layout_.a, offsets_.a);
        decode<Fp>(layout_.b1, offsets_.b1);
        decode<typename Curve::Fp2>(layout_.b2, offsets_.b2);
        std::vector<std::uint64_t> sizes;
        for (std::uint64_t done_bytes = 0; sizes.size() < key.commitments;
             done_bytes += sizes.back() * sizeof(Affine<Fp>)) {
            decode<Fp>(layout_.bases[sizes.size()], offsets_.bases + done_bytes);
            decode<Fp>(layout_.sigma_bases[sizes.size()], offsets_.sigma_bases + done_bytes);
            sizes.push_back(layout_.bases[sizes.size()].count);
        }
        out_.store<std::uint64_t>(sizes, offsets_.sizes);
        out_.store(vkey_.bytes(), offsets_.vkey);
        key_.check_unchanged();
        vkey_.check_unchanged();
        const DecodedHeader header = DecodedHeader::of(key, vkey_.bytes().size());
        out_.store<DecodedHeader>({&header, 1}, 0);
    }

private:
    void store_bitmap(unsigned side, const PointArray& array) {
        const std::uint64_t wires = layout_.header.wires;
        const auto absences = key_.bytes().subspan(layout_.absences_offset + side * wires, wires);
        std::vector<std::uint64_t> words(offsets_.words);
        for (std::uint64_t wire = 0; wire < wires; ++wire)
            words[wire / 64] |= std::uint64_t{absences[wire] == std::byte{0}} << wire % 64;
        out_.store<std::uint64_t>(words, offsets_.bitmaps + side * words.size() * sizeof(words[0]));
        if (const std::uint64_t listed = WireSet(std::move(words)).points_before(wires); listed != array.count)
            fail(Fault::input, "{} is damaged: it lists {} wires for the {} points of its array {}", key_.name(),
                 listed, array.count, array.name);
    }

    template <class F>
    void decode(const PointArray& array, std::uint64_t offset) {
        constexpr std::size_t chunk_points = 1024;
        const std::size_t stride = stored_bytes<F>(layout_.form);
        parallel_ranges(array.count, chunk_points, [&](std::size_t begin, std::size_t end) {
            const auto stored = key_.bytes().subspan(array.offset + begin * stride, (end - begin) * stride);
            std::vector<Affine<F>> points(end - begin);
            for (std::size_t i = 0; i < points.size(); ++i) {
                const char* const defect = read_point(&stored[i * stride], layout_.form, points[i]);
                if (defect == nullptr) continue;
                key_.check_unchanged();
                fail(Fault::input, "{} is damaged: point {} of its array {} {}. Fetch or build the key again.",
                     key_.name(), begin + i, array.name, defect);
            }
            key_.drop_pages(stored);
            out_.store<Affine<F>>(points, offset + begin * sizeof(points[0]));
            out_.advance(points.size() * sizeof(points[0]));
        });
    }

    const MappedFile &key_, &vkey_;
    KeyLayout layout_;
    DecodedOffsets offsets_;
    DecodedOutput out_;
};

[[noreturn]] void fail_as_damaged(const MappedFile& decoded) {
    fail(Fault::input, "the decoded form of {} is damaged. Add the key again", decoded.name());
}

DecodedHeader read_decoded_header(const MappedFile& decoded) {
    if (!is_decoded_key(decoded)) fail_as_damaged(decoded);
    const DecodedHeader header = UnalignedSpan<DecodedHeader>(decoded.bytes().data(), 1)[0];
    const std::uint64_t size = decoded.bytes().size();
    const bool is_bounded =
        std::max({header.wires, header.publics, header.domain_size, header.a_points, header.b_points,
                  header.commitments, header.committed, header.vkey_bytes}) <= size;
    if (!is_bounded || !std::has_single_bit(header.domain_size) ||
        header.domain_size > std::uint64_t{1} << (header.is_bls != 0 ? Bls12381::two_adicity : Bn254::two_adicity) ||
        header.publics + header.commitments + header.committed >= header.wires ||
        DecodedOffsets(header.key()).vkey + header.vkey_bytes != size)
        fail_as_damaged(decoded);
    return header;
}

}  // namespace

bool is_decoded_key(const MappedFile& file) {
    return file.bytes().size() >= page_bytes &&
           UnalignedSpan<std::uint64_t>(file.bytes().data(), 1)[0] == DecodedHeader::current_magic;
}

CircuitHeader inspect_key(const MappedFile& file) {
    if (is_decoded_key(file)) {
        const KeyHeader key = read_decoded_header(file).key();
        return {key.format, key};
    }
    const KeyHeader key = read_key_layout(file).header;
    // The verifying key is small beside the rest.
    return {key.format, key, DecodedOffsets(key).vkey};
}

void check_key_pair(const MappedFile& key, const MappedFile& vkey) {
    const KeyLayout layout = read_key_layout(key);
    const auto curve = verifying_key_curve(vkey.bytes());
    if (!curve) fail_as_wrong_kind(vkey, FileKind::gnark_vkey);
    if (*curve != layout.header.curve)
        fail(Fault::input, "{} is for {}, but {} is for {}", vkey.name(), curve_name(*curve), key.name(),
             curve_name(layout.header.curve));
    with_curve(*curve, [&]<class Curve>(Curve) { check_pair_on<Curve>(key, layout, vkey); });
}

void decode_key(const MappedFile& key, const MappedFile& vkey, const Descriptor& out, const DecodeProgress& progress) {
    check_key_pair(key, vkey);
    const KeyLayout layout = read_key_layout(key);
    with_curve(layout.header.curve,
               [&]<class Curve>(Curve) { Decoder<Curve>(key, layout, vkey, out, progress).run(); });
}

template <class Curve>
ProvingKey<Curve> read_decoded_key(const MappedFile& decoded) {
    const KeyHeader sizes = read_decoded_header(decoded).key();
    MILLRACE_CHECK(sizes.curve == Curve::id);
    const DecodedOffsets offsets(sizes);
    const std::byte* const start = decoded.bytes().data();
    const auto words_at = [&](std::uint64_t offset, std::uint64_t count) {
        const auto* first = reinterpret_cast<const std::uint64_t*>(start + offset);
        return std::vector(first, first + count);
    };
    auto [verifying_key, beta1, delta1] =
        read_verifying_key<Curve>(decoded.bytes().subspan(offsets.vkey), decoded.name());
    ProvingKey<Curve> key{
        .basis = QuotientBasis::coefficients,
        .wires = WitnessLayout(sizes.shape()).size,
        .publics = sizes.publics,
        .domain = params_domain<Curve>(std::countr_zero(sizes.domain_size)),
        .verifying_key = std::move(verifying_key),
        .beta1 = beta1,
        .delta1 = delta1,
        .omits_unused_wires = true,
        .a_wires = WireSet(words_at(offsets.bitmaps, offsets.words)),
        .b_wires = WireSet(words_at(offsets.bitmaps + offsets.words * sizeof(std::uint64_t), offsets.words)),
        .a = {start + offsets.a, sizes.a_points},
        .b1 = {start + offsets.b1, sizes.b_points},
        .b2 = {start + offsets.b2, sizes.b_points},
        .l = {start + offsets.l, l_points(sizes)},
        .h = {start + offsets.h, sizes.domain_size},
        .done_with = [&decoded](std::span<const std::byte> part) { decoded.drop_pages(part); }};

    const std::vector<std::uint64_t> counts = words_at(offsets.sizes, sizes.commitments);
    const auto has_points = [&](const WireSet& set, std::uint64_t count) {
        return set.points_before(sizes.wires) == count && set.points_before(64 * offsets.words) == count;
    };
    if (!has_points(key.a_wires, sizes.a_points) || !has_points(key.b_wires, sizes.b_points) ||
        key.verifying_key.publics() != sizes.publics || key.verifying_key.commitments.size() != counts.size() ||
        std::accumulate(counts.begin(), counts.end(), DoubleLimb{0}) != sizes.committed)
        fail_as_damaged(decoded);
    if (!counts.empty())
        key.commitments = {sizes.shape(),
                           counts,
                           {start + offsets.bases, sizes.committed},
                           {start + offsets.sigma_bases, sizes.committed}};
    return key;
}

template ProvingKey<Bn254> read_decoded_key(const MappedFile&);
template ProvingKey<Bls12381> read_decoded_key(const MappedFile&);

}  // namespace millrace::gnark

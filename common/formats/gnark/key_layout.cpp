#include "common/formats/gnark/key_layout.hpp"

#include <bit>

#include "common/algebra/domain.hpp"
#include "common/base/unaligned_span.hpp"
#include "common/formats/gnark/cursor.hpp"
#include "common/formats/point_encoding.hpp"

namespace millrace::gnark {
namespace {

constexpr std::uint64_t dump_marker = 0xdeadbeef, domain_scalars = 5;
/// Far more than any circuit has. It keeps a damaged count from taking memory.
constexpr std::uint32_t max_commitments = 1024;

bool is_dump(std::span<const std::byte> bytes) {
    return bytes.size() >= sizeof(dump_marker) && UnalignedSpan<std::uint64_t>(bytes.data(), 1)[0] == dump_marker;
}

/// Whether the scalars are 1/n, the root, its inverse, the shift and its inverse, on this curve.
template <class Curve>
bool is_domain_of(std::uint64_t size, const std::byte* scalars) {
    using Fr = typename Curve::Fr;
    if (!std::has_single_bit(size) || size > std::uint64_t{1} << Curve::two_adicity) return false;
    const Domain<Fr> domain = params_domain<Curve>(std::countr_zero(size));
    for (const Fr& wanted :
         {Fr::from_u64(size).inverse(), domain.root, domain.root.inverse(), domain.shift, domain.shift.inverse()}) {
        if (Fr found;
            !encoding::read_coordinate(std::exchange(scalars, scalars + sizeof(Fr)), found) || found != wanted)
            return false;
    }
    return true;
}

template <class Curve>
class LayoutReader {
public:
    LayoutReader(const Cursor& after_domain, bool is_dump, const KeyHeader& header)
        : cursor_(after_domain), is_dump_(is_dump), layout_{.header = header} {}

    KeyLayout read() {
        const bool has_flag = take_flag();
        layout_.lone_form = form_of(*Cursor(cursor_).take(1, 1, "its header"));
        layout_.form = is_dump_ ? PointForm::memory : layout_.lone_form;
        layout_.g1_offset = take_lone_points<Fp>({"alpha", "beta", "delta"});
        if (!is_dump_) take_g1_arrays();
        layout_.g2_offset = take_lone_points<Fp2>({"beta in G2", "delta in G2"});
        if (!is_dump_) layout_.b2 = take_array<Fp2>("B in G2");
        take_wires();

        if (!has_flag && cursor_.rest().size() >= sizeof(std::uint32_t)) cursor_.refuse_version();
        layout_.header.format = has_flag ? KeyFormat::gnark : KeyFormat::gnark_08;
        const auto commitments = has_flag ? cursor_.big_endian<std::uint32_t>("its count of commitments") : 0;
        if (commitments > max_commitments)
            cursor_.refuse(fmt::format("it claims {} commitments, and the most is {}", commitments, max_commitments));
        if (is_dump_) {
            take_g1_arrays();
            layout_.b2 = take_array<Fp2>("B in G2");
        }
        while (layout_.bases.size() < commitments) {
            layout_.bases.push_back(take_array<Fp>("Basis"));
            layout_.sigma_bases.push_back(take_array<Fp>("BasisExpSigma"));
        }
        cursor_.expect_end();
        check_counts();
        return layout_;
    }

private:
    using Fp = typename Curve::Fp;
    using Fp2 = typename Curve::Fp2;

    /// Later versions put a byte of 0 or 1 before alpha. A raw alpha can begin so too, but is then on the curve.
    bool take_flag() {
        Cursor ahead = cursor_;
        const std::byte* const start = ahead.take(1, sizeof(G1Affine<Curve>), "its header");
        G1Affine<Curve> alpha;
        const bool has_flag =
            *start <= std::byte{1} && (is_dump_ || read_point(start, PointForm::raw, alpha) != nullptr);
        if (has_flag) cursor_.take(1, 1, "its header");
        return has_flag;
    }

    template <class F>
    std::uint64_t take_lone_points(std::initializer_list<const char*> names) {
        const std::uint64_t offset = cursor_.offset();
        for (const char* name : names) cursor_.point<F>(layout_.lone_form, fmt::format("its point {}", name));
        return offset;
    }

    template <class F>
    PointArray take_array(std::string_view name) {
        const std::string part = fmt::format("its array {}", name);
        const std::uint64_t count = is_dump_ ? __builtin_bswap64(cursor_.big_endian<std::uint64_t>(part))
                                             : cursor_.big_endian<std::uint32_t>(part);
        const PointArray array{name, cursor_.offset(), count};
        cursor_.take(count, stored_bytes<F>(layout_.form), fmt::format("{} of {} points", part, count));
        return array;
    }

    void take_g1_arrays() {
        layout_.a = take_array<Fp>("A");
        layout_.b1 = take_array<Fp>("B");
        layout_.z = take_array<Fp>("Z");
        layout_.k = take_array<Fp>("K");
    }

    void take_wires() {
        KeyHeader& key = layout_.header;
        constexpr std::string_view part = "its list of wires";
        key.wires = cursor_.big_endian<std::uint64_t>(part);
        for (std::uint64_t* points : {&key.a_points, &key.b_points})
            *points = key.wires - cursor_.big_endian<std::uint64_t>(part);
        layout_.absences_offset = cursor_.offset();
        cursor_.take(key.wires, 2, part);
    }

    void check_counts() {
        KeyHeader& key = layout_.header;
        key.commitments = layout_.bases.size();
        for (std::size_t index = 0; index < key.commitments; ++index) {
            if (layout_.bases[index].count != layout_.sigma_bases[index].count)
                cursor_.refuse(fmt::format("the two bases of commitment {} differ in length", index));
            key.committed += layout_.bases[index].count;
        }
        const std::uint64_t hidden = layout_.k.count + key.committed + key.commitments;
        const std::uint64_t z_points = key.domain_size - (key.format == KeyFormat::gnark ? 1 : 0);
        if (hidden >= key.wires || std::max(key.a_points, key.b_points) > key.wires ||
            layout_.a.count != key.a_points || layout_.b1.count != key.b_points || layout_.b2.count != key.b_points ||
            layout_.z.count != z_points) {
            cursor_.refuse(
                fmt::format("no circuit of {} wires and a domain of {} gives arrays of these sizes: A {}, B {} and {}, "
                            "Z {} and K {}",
                            key.wires, key.domain_size, layout_.a.count, layout_.b1.count, layout_.b2.count,
                            layout_.z.count, layout_.k.count));
        }
        key.publics = key.wires - hidden - 1;
        key.point_bytes = (key.a_points + 3 * key.b_points + key.domain_size + layout_.k.count + 2 * key.committed) *
                          sizeof(G1Affine<Curve>);
    }

    Cursor cursor_;
    bool is_dump_;
    KeyLayout layout_;
};

}  // namespace

bool starts_like_proving_key(std::span<const std::byte> bytes) {
    if (bytes.size() < sizeof(std::uint64_t)) return false;
    const auto size = Cursor(bytes, "").big_endian<std::uint64_t>("");
    return is_dump(bytes) || (std::has_single_bit(size) && size <= std::uint64_t{1} << 32);
}

KeyLayout read_key_layout(const MappedFile& file) {
    Cursor cursor(file.bytes(), file.name());
    const bool dumped = is_dump(file.bytes());
    if (dumped) cursor.take(1, sizeof(dump_marker), "its header");
    const auto size = cursor.big_endian<std::uint64_t>("its header");
    const std::byte* const scalars = cursor.take(domain_scalars, sizeof(Scalar), "its header");
    const bool is_bn254 = is_domain_of<Bn254>(size, scalars);
    if (!is_bn254 && !is_domain_of<Bls12381>(size, scalars)) {
        fail(Fault::input,
             "{} starts like one of gnark's Groth16 proving keys, but its domain is on neither BN254 nor BLS12-381. It "
             "is for another curve or for PLONK, or is damaged",
             file.name());
    }
    const KeyHeader header{.curve = is_bn254 ? CurveId::bn254 : CurveId::bls12_381,
                           .domain_size = size,
                           .file_bytes = file.bytes().size()};
    return with_curve(header.curve,
                      [&]<class Curve>(Curve) { return LayoutReader<Curve>(cursor, dumped, header).read(); });
}

}  // namespace millrace::gnark

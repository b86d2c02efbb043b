#include "common/formats/bellman/decoded_key.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "common/algebra/domain.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/formats/bellman/params.hpp"
#include "common/formats/decoded_output.hpp"
#include "common/formats/point_encoding.hpp"
#include "common/os/page.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

using G1Point = G1Affine<Bls12381>;
using G2Point = G2Affine<Bls12381>;

/// The file's first page. It is written last, so a file that has it is complete. Clusters store these files, so another
/// layout needs another magic.
struct DecodedHeader {
    /// "mrkey001", as little-endian text.
    static constexpr std::uint64_t current_magic = 0x31303079656b726d;
    std::uint64_t magic = current_magic;
    std::uint64_t wires = 0, publics = 0, domain_size = 0, a_points = 0, b_points = 0, point_bytes = 0, file_bytes = 0;
    ParamsHeaderPoints points;

    static DecodedHeader of(const KeyHeader& key, const ParamsHeaderPoints& points) {
        return {current_magic, key.wires,       key.publics,    key.domain_size, key.a_points,
                key.b_points,  key.point_bytes, key.file_bytes, points};
    }
    [[nodiscard]] KeyHeader key() const {
        return {.curve = CurveId::bls12_381,
                .format = KeyFormat::params,
                .wires = wires,
                .publics = publics,
                .domain_size = domain_size,
                .a_points = a_points,
                .b_points = b_points,
                .point_bytes = point_bytes,
                .file_bytes = file_bytes};
    }
};
static_assert(sizeof(DecodedHeader) == 928 && page_bytes == 4096);

struct DecodedOffsets {
    explicit DecodedOffsets(const KeyHeader& key)
        : h(DecodedOutput::after<G1Point>(ic, key.publics + 1)),
          l(DecodedOutput::after<G1Point>(h, key.domain_size)),
          a(DecodedOutput::after<G1Point>(l, key.wires - key.publics - 1)),
          b1(DecodedOutput::after<G1Point>(a, key.a_points)),
          b2(DecodedOutput::after<G1Point>(b1, key.b_points)),
          end(DecodedOutput::after<G2Point>(b2, key.b_points)) {}

    std::uint64_t ic = page_bytes, h, l, a, b1, b2, end;
};

/// Reads by system call: nothing faults, and the key never counts as this process's memory.
class ParamsDecoder {
public:
    /// With a null `out`, it only checks.
    ParamsDecoder(const MappedFile& key, const Descriptor* out, const DecodeProgress& progress)
        : key_(key),
          layout_(read_params_layout(key)),
          offsets_(layout_.header),
          out_(key, out, offsets_.end, layout_.header.point_bytes, progress) {}

    void run() {
        const auto header = DecodedHeader::of(layout_.header, read_params_header_points(key_));
        decode_in_order<encoding::Fp>(layout_.ic, offsets_.ic);
        decode_h();
        decode_in_order<encoding::Fp>(layout_.l, offsets_.l);
        decode_in_order<encoding::Fp>(layout_.a, offsets_.a);
        decode_in_order<encoding::Fp>(layout_.b1, offsets_.b1);
        decode_in_order<encoding::Fp2>(layout_.b2, offsets_.b2);
        key_.check_unchanged();
        out_.store<DecodedHeader>({&header, 1}, 0);
    }

private:
    static constexpr std::uint64_t no_point = ~std::uint64_t{0};
    /// Whole pages that stay in a core's cache.
    static constexpr std::size_t chunk_points = 1024;
    /// Reversing H reads and writes runs of 2^this points, which are six whole pages, through a square of them.
    static constexpr unsigned max_run_bits = 8;

    void fetch(std::span<std::byte> bytes, std::uint64_t offset) const {
        while (!bytes.empty()) {
            const ssize_t count =
                pread(key_.descriptor().get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
            if (count < 0 && errno == EINTR) continue;
            if (count < 0) fail_with_errno(Fault::input, "read", key_.name());
            if (count == 0) fail(Fault::input, "{} was truncated while it was in use", key_.name());
            bytes = bytes.subspan(count);
            offset += count;
        }
    }

    /// Stops at a bad point and notes it. Points after a known bad one are left out.
    template <class F>
    void load(const ParamsArray& array, std::uint64_t first, std::span<Affine<F>> points) {
        if (first > first_bad_) return;
        fetch(std::as_writable_bytes(points), array.offset + first * sizeof(Affine<F>));
        for (std::size_t i = 0; i < points.size(); ++i) {
            const auto point = encoding::read_uncompressed<F>(reinterpret_cast<const std::byte*>(&points[i]));
            if (!point) {
                for (std::uint64_t known = first_bad_; first + i < known;) {
                    first_bad_.compare_exchange_weak(known, first + i);
                }
                return;
            }
            points[i] = *point;
        }
        if (array.offset != layout_.ic.offset) out_.advance(points.size_bytes());
    }

    void refuse_bad_point(const ParamsArray& array, std::size_t point_bytes) const {
        if (first_bad_ == no_point) return;
        fail_as_bad_point(key_, array, first_bad_, key_.bytes()[array.offset + first_bad_ * point_bytes]);
    }

    template <class F>
    void decode_in_order(const ParamsArray& array, std::uint64_t offset) {
        parallel_ranges(array.count, chunk_points, [&](std::size_t begin, std::size_t end) {
            std::vector<Affine<F>> points(end - begin);
            load<F>(array, begin, points);
            if (first_bad_ == no_point) out_.store<Affine<F>>(points, offset + begin * sizeof(Affine<F>));
        });
        refuse_bad_point(array, sizeof(Affine<F>));
    }

    /// An index is (row, middle, column), and goes to (column, middle, row) with each part reversed. The file has no
    /// point for the last index, which stays at infinity.
    void decode_h() {
        const auto bits = static_cast<unsigned>(std::countr_zero(layout_.header.domain_size));
        // Up to 64 squares are left to share out, where the domain allows.
        const unsigned run_bits = std::min({max_run_bits, bits / 2, std::max(bits, 16U) / 2 - 3});
        const unsigned middle_bits = bits - 2 * run_bits;
        const std::size_t side = std::size_t{1} << run_bits;
        std::vector<std::size_t> reversed(side);
        for (std::size_t i = 0; i < side; ++i) reversed[i] = reversed_bits(i, run_bits);
        const auto start_of = [&](std::uint64_t row, std::uint64_t middle) {
            return (row << middle_bits | middle) << run_bits;
        };
        parallel_for(std::size_t{1} << middle_bits, [&](std::size_t middle) {
            std::vector<G1Point> square(side * side), run(side);
            for (std::size_t row = 0; row < side; ++row) {
                const std::uint64_t first = start_of(row, middle);
                const std::size_t count = std::min<std::uint64_t>(side, layout_.h.count - first);
                if (count > 0) load(layout_.h, first, std::span(square).subspan(row * side, count));
            }
            for (std::size_t column = 0; column < side && first_bad_ == no_point; ++column) {
                for (std::size_t row = 0; row < side; ++row) run[reversed[row]] = square[row * side + column];
                out_.store<G1Point>(
                    run, offsets_.h + start_of(reversed[column], reversed_bits(middle, middle_bits)) * sizeof(G1Point));
            }
        });
        refuse_bad_point(layout_.h, sizeof(G1Point));
    }

    const MappedFile& key_;
    ParamsLayout layout_;
    DecodedOffsets offsets_;
    DecodedOutput out_;
    /// The index of the first bad point in the array that is being decoded.
    std::atomic<std::uint64_t> first_bad_ = no_point;
};

}  // namespace

std::uint64_t decoded_key_bytes(const KeyHeader& key) { return DecodedOffsets(key).end; }

void decode_params(const MappedFile& key, const Descriptor& out, const DecodeProgress& progress) {
    ParamsDecoder(key, &out, progress).run();
}

void check_params_points(const MappedFile& key) { ParamsDecoder(key, nullptr, nullptr).run(); }

bool is_decoded_key(const MappedFile& file) {
    return file.bytes().size() >= page_bytes &&
           UnalignedSpan<std::uint64_t>(file.bytes().data(), 1)[0] == DecodedHeader::current_magic;
}

KeyHeader read_decoded_header(const MappedFile& decoded) {
    const std::size_t size = decoded.bytes().size();
    if (is_decoded_key(decoded)) {
        const KeyHeader key = UnalignedSpan<DecodedHeader>(decoded.bytes().data(), 1)[0].key();
        if (key.publics < key.wires && std::has_single_bit(key.domain_size) &&
            std::max({key.wires, key.domain_size, key.a_points, key.b_points, key.point_bytes}) < size &&
            decoded_key_bytes(key) == size)
            return key;
    }
    fail(Fault::input, "the decoded form of {} is incomplete or damaged", decoded.name());
}

VerifyingKey<Bls12381> read_decoded_vk(const MappedFile& decoded) {
    const KeyHeader sizes = read_decoded_header(decoded);
    const ParamsHeaderPoints points = UnalignedSpan<DecodedHeader>(decoded.bytes().data(), 1)[0].points;
    const auto* ic = reinterpret_cast<const G1Point*>(decoded.bytes().data() + DecodedOffsets(sizes).ic);
    return {points.alpha, points.beta2, points.gamma, points.delta2, {ic, ic + sizes.publics + 1}};
}

ProvingKey<Bls12381> read_decoded_key(const MappedFile& decoded, const MappedFile& densities) {
    const std::span<const std::byte> bytes = decoded.bytes();
    const KeyHeader sizes = read_decoded_header(decoded);
    const DecodedHeader header = UnalignedSpan<DecodedHeader>(bytes.data(), 1)[0];
    const DecodedOffsets offsets(sizes);
    Densities wires = read_densities(densities, sizes, decoded.name());

    const ParamsHeaderPoints& points = header.points;
    return {.basis = QuotientBasis::coefficients,
            .wires = sizes.wires,
            .publics = sizes.publics,
            .domain = params_domain<Bls12381>(std::countr_zero(sizes.domain_size)),
            .verifying_key = read_decoded_vk(decoded),
            .beta1 = points.beta1,
            .delta1 = points.delta1,
            .omits_unused_wires = true,
            .a_wires = std::move(wires.a),
            .b_wires = std::move(wires.b),
            .a = {bytes.data() + offsets.a, sizes.a_points},
            .b1 = {bytes.data() + offsets.b1, sizes.b_points},
            .b2 = {bytes.data() + offsets.b2, sizes.b_points},
            .l = {bytes.data() + offsets.l, sizes.wires - sizes.publics - 1},
            .h = {bytes.data() + offsets.h, sizes.domain_size},
            .done_with = [&decoded](std::span<const std::byte> part) { decoded.drop_pages(part); }};
}

}  // namespace millrace

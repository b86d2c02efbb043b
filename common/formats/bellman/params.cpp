#include "common/formats/bellman/params.hpp"

#include <algorithm>
#include <bit>

#include "common/formats/point_encoding.hpp"

namespace millrace {
namespace {

using encoding::Fp;
using encoding::Fp2;

constexpr std::uint64_t alpha_offset = 0, beta1_offset = 96, beta2_offset = 192, gamma_offset = 384,
                        delta1_offset = 576, delta2_offset = 672, header_points_bytes = 864;

std::string_view defect_of(std::byte first_byte) {
    if ((first_byte & encoding::compressed_flag) != std::byte{0}) return "marked as compressed";
    return (first_byte & encoding::infinity_flag) != std::byte{0} ? "at infinity" : "off the curve";
}

[[noreturn]] void fail_as_cut_short(const MappedFile& file, std::string_view place) {
    fail(Fault::input, "{} is truncated or damaged: its {} bytes end inside {}. Did its download finish?", file.name(),
         file.bytes().size(), place);
}

/// Walks the arrays, each a big-endian count and that many points.
class ArrayWalker {
public:
    explicit ArrayWalker(const MappedFile& file) : file_(file) {
        if (file.bytes().size() < offset_) fail_as_cut_short(file, "its header");
    }

    [[nodiscard]] bool at_end() const { return offset_ == file_.bytes().size(); }

    template <class F>
    ParamsArray next(std::string_view name) {
        std::uint32_t count = 0;
        if (file_.bytes().size() - offset_ < sizeof(count)) fail_as_cut_short(file_, fmt::format("its {} array", name));
        std::memcpy(&count, file_.bytes().data() + offset_, sizeof(count));
        const ParamsArray array{name, offset_ + sizeof(count), __builtin_bswap32(count)};
        offset_ = array.offset + array.count * sizeof(Affine<F>);
        if (offset_ > file_.bytes().size()) {
            fail_as_cut_short(file_, fmt::format("its {} array of {} points", name, array.count));
        }
        return array;
    }

    ParamsArray next_ic() {
        const ParamsArray ic = next<Fp>("IC");
        if (ic.count == 0) fail(Fault::input, "{} is damaged: its IC array is empty", file_.name());
        return ic;
    }

private:
    const MappedFile& file_;
    std::uint64_t offset_ = header_points_bytes;
};

template <class F>
Affine<F> header_point(const MappedFile& file, std::uint64_t offset, std::string_view name) {
    const std::byte* bytes = file.bytes().data() + offset;
    if (const auto point = encoding::read_uncompressed<F>(bytes)) return *point;
    fail(Fault::input, "{} is damaged: the point {} in its header is {}. Fetch or build the key again.", file.name(),
         name, defect_of(*bytes));
}

}  // namespace

bool starts_like_params(std::span<const std::byte> bytes) {
    const std::uint64_t offsets[] = {alpha_offset, beta1_offset, delta1_offset};
    return std::any_of(std::begin(offsets), std::end(offsets), [&](std::uint64_t offset) {
        return offset + sizeof(Affine<Fp>) <= bytes.size() && encoding::read_uncompressed<Fp>(bytes.data() + offset);
    });
}

ParamsLayout read_params_layout(const MappedFile& file) {
    ArrayWalker walker(file);
    const ParamsArray ic = walker.next_ic();
    if (walker.at_end()) {
        fail(Fault::input, "{} is a verifying key (.vk), not a proving key. Use the .params that it came with.",
             file.name());
    }
    const ParamsArray h = walker.next<Fp>("H");
    if (!std::has_single_bit(h.count + 1)) {
        fail(Fault::input, "{} is damaged: its H array has {} points, which is not one less than a power of two",
             file.name(), h.count);
    }
    const ParamsArray l = walker.next<Fp>("L"), a = walker.next<Fp>("A"), b1 = walker.next<Fp>("B1");
    const ParamsArray b2 = walker.next<Fp2>("B2");
    const std::uint64_t wires = ic.count + l.count;
    if (ic.count > h.count + 1 || a.count < ic.count || a.count > wires || b1.count > wires || b1.count != b2.count) {
        fail(Fault::input,
             "{} is damaged: no circuit gives arrays of these sizes: IC {}, H {}, L {}, A {}, B1 {} and B2 {}",
             file.name(), ic.count, h.count, l.count, a.count, b1.count, b2.count);
    }
    const KeyHeader header{
        .curve = CurveId::bls12_381,
        .format = KeyFormat::params,
        .wires = wires,
        .publics = ic.count - 1,
        .domain_size = h.count + 1,
        .a_points = a.count,
        .b_points = b1.count,
        .point_bytes = (h.count + l.count + a.count + b1.count) * sizeof(Affine<Fp>) + b2.count * sizeof(Affine<Fp2>),
        .file_bytes = file.bytes().size()};
    return {header, ic, h, l, a, b1, b2};
}

ParamsHeaderPoints read_params_header_points(const MappedFile& file) {
    if (file.bytes().size() < header_points_bytes) fail_as_cut_short(file, "its header");
    return {header_point<Fp>(file, alpha_offset, "alpha1"),  header_point<Fp>(file, beta1_offset, "beta1"),
            header_point<Fp>(file, delta1_offset, "delta1"), header_point<Fp2>(file, beta2_offset, "beta2"),
            header_point<Fp2>(file, gamma_offset, "gamma2"), header_point<Fp2>(file, delta2_offset, "delta2")};
}

VerifyingKey<Bls12381> read_vk(const MappedFile& file) {
    const ParamsHeaderPoints points = read_params_header_points(file);
    const ParamsArray ic = ArrayWalker(file).next_ic();
    VerifyingKey<Bls12381> key{points.alpha, points.beta2, points.gamma, points.delta2, {}};
    for (std::uint64_t index = 0; index < ic.count; ++index) {
        const std::byte* bytes = file.bytes().data() + ic.offset + index * sizeof(Affine<Fp>);
        const auto point = encoding::read_uncompressed<Fp>(bytes);
        if (!point) fail_as_bad_point(file, ic, index, *bytes);
        key.ic.push_back(*point);
    }
    return key;
}

void fail_as_bad_point(const MappedFile& file, const ParamsArray& array, std::uint64_t index, std::byte first_byte) {
    file.check_unchanged();
    fail(Fault::input, "{} is damaged: point {} of its {} array is {}. Fetch or build the key again.", file.name(),
         index, array.name, defect_of(first_byte));
}

}  // namespace millrace

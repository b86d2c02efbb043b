#include "common/formats/gnark/points.hpp"

#include <array>

#include "common/formats/point_compression.hpp"

namespace millrace::gnark {
namespace {

/// The top bits of a point's first byte.
struct Flags {
    std::byte mask, raw_infinity, smaller_y, larger_y, compressed_infinity;
};

template <class F>
constexpr Flags flags_of =
    encoding::CurveOver<F>::id == CurveId::bn254
        ? Flags{std::byte{0xc0}, std::byte{0x00}, std::byte{0x80}, std::byte{0xc0}, std::byte{0x40}}
        : Flags{std::byte{0xe0}, std::byte{0x40}, std::byte{0x80}, std::byte{0xa0}, std::byte{0xc0}};

}  // namespace

template <class F>
const char* read_point(const std::byte* stored, PointForm form, Affine<F>& point) {
    constexpr Flags flags = flags_of<F>;
    constexpr const char *unreduced = "has a coordinate past the modulus", *off_curve = "is off the curve";
    if (form == PointForm::memory) {
        std::memcpy(&point, stored, sizeof(point));
        return point.is_on_curve(encoding::curve_constant<F>()) ? nullptr : off_curve;
    }
    std::array<std::byte, sizeof(point)> bytes{};
    std::memcpy(bytes.data(), stored, stored_bytes<F>(form));
    const std::byte flag = bytes[0] & flags.mask;
    bytes[0] ^= flag;
    if (!encoding::read_coordinate(bytes.data(), point.x) || !encoding::read_coordinate(&bytes[sizeof(F)], point.y))
        return unreduced;

    const bool is_zero = point.x.is_zero() && point.y.is_zero();
    if (is_zero && flag == (form == PointForm::raw ? flags.raw_infinity : flags.compressed_infinity)) return nullptr;
    if (form == PointForm::raw) {
        if (flag != std::byte{0}) return "is not marked as a raw point";
        return !is_zero && point.is_on_curve(encoding::curve_constant<F>()) ? nullptr : off_curve;
    }
    if (flag != flags.smaller_y && flag != flags.larger_y) return "is not marked as a compressed point";
    return encoding::recover_y(point, flag == flags.larger_y) ? nullptr : off_curve;
}

template <class F>
void append_raw(std::string& bytes, const Affine<F>& point) {
    std::array<std::byte, sizeof(point)> raw;
    encoding::write_coordinate(point.x, raw.data());
    encoding::write_coordinate(point.y, &raw[sizeof(F)]);
    if (point.is_infinity()) raw[0] = flags_of<F>.raw_infinity;
    bytes.append(reinterpret_cast<const char*>(raw.data()), raw.size());
}

template const char* read_point(const std::byte*, PointForm, G1Affine<Bn254>&);
template void append_raw(std::string&, const G1Affine<Bn254>&);
template const char* read_point(const std::byte*, PointForm, G2Affine<Bn254>&);
template void append_raw(std::string&, const G2Affine<Bn254>&);
template const char* read_point(const std::byte*, PointForm, G1Affine<Bls12381>&);
template void append_raw(std::string&, const G1Affine<Bls12381>&);
template const char* read_point(const std::byte*, PointForm, G2Affine<Bls12381>&);
template void append_raw(std::string&, const G2Affine<Bls12381>&);

}  // namespace millrace::gnark

#include <algorithm>

#include <nettle/base16.h>
#include "common/formats/kzg/commitment_encoding.hpp"
#include "common/formats/point_compression.hpp"

namespace millrace {
namespace {

void encode_commitment(const G1Affine<Bls12381>& point, std::byte* bytes) { encoding::compress_point(point, bytes); }

void encode_commitment(const G1Affine<Bn254>& point, std::byte* bytes) {
    for (const auto& coordinate : {point.x.to_int(), point.y.to_int()}) {
        const auto little_endian = std::as_bytes(std::span(coordinate.limb));
        bytes = std::reverse_copy(little_endian.begin(), little_endian.end(), bytes);
    }
}

}  // namespace

template <class Curve>
std::vector<std::uint8_t> encode_commitments(std::span<const G1Affine<Curve>> points) {
    constexpr std::size_t size = commitment_bytes(Curve::id);
    std::vector<std::uint8_t> joined(points.size() * size);
    for (std::size_t index = 0; index < points.size(); ++index) {
        encode_commitment(points[index], reinterpret_cast<std::byte*>(&joined[index * size]));
    }
    return joined;
}

template std::vector<std::uint8_t> encode_commitments<Bn254>(std::span<const G1Affine<Bn254>>);
template std::vector<std::uint8_t> encode_commitments<Bls12381>(std::span<const G1Affine<Bls12381>>);

std::string hex_text(std::span<const std::uint8_t> bytes) {
    std::string text = "0x" + std::string(BASE16_ENCODE_LENGTH(bytes.size()), '0');
    base16_encode_update(&text[2], bytes.size(), bytes.data());
    return text;
}

std::vector<std::string> commitment_texts(CurveId curve, std::span<const std::uint8_t> joined) {
    const std::size_t size = commitment_bytes(curve);
    std::vector<std::string> texts(joined.size() / size);
    for (std::size_t index = 0; index < texts.size(); ++index)
        texts[index] = hex_text(joined.subspan(index * size, size));
    return texts;
}

}  // namespace millrace

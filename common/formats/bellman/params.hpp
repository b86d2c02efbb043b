#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/formats/key_header.hpp"
#include "common/verifier/groth16.hpp"

namespace millrace {

// bellperson's .params, and the .vk that is its start. Faults are `Fault::input`. As bellperson does, the readers
// ignore whatever follows the last array: a ceremony leaves its record there.

/// Neither file has a magic number, so this looks for a point of the curve where the header has one.
bool starts_like_params(std::span<const std::byte> bytes);

/// Uncompressed points in the file.
struct ParamsArray {
    std::string_view name;
    std::uint64_t offset = 0, count = 0;
};

struct ParamsLayout {
    KeyHeader header;
    ParamsArray ic, h, l, a, b1, b2;
};

/// Checks every count against the file's size and the other counts, touching a few pages.
ParamsLayout read_params_layout(const MappedFile& file);

/// The points before IC.
struct ParamsHeaderPoints {
    G1Affine<Bls12381> alpha, beta1, delta1;
    G2Affine<Bls12381> beta2, gamma, delta2;
};

/// Reads a .params or a .vk. Every point returned is finite and on its curve.
ParamsHeaderPoints read_params_header_points(const MappedFile& file);
VerifyingKey<Bls12381> read_vk(const MappedFile& file);

/// Throws the error for a point that `encoding::read_uncompressed` has refused.
[[noreturn]] void fail_as_bad_point(const MappedFile& file, const ParamsArray& array, std::uint64_t index,
                                    std::byte first_byte);

}  // namespace millrace

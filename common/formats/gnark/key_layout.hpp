#pragma once

#include <vector>

#include "common/formats/gnark/points.hpp"
#include "common/formats/key_header.hpp"

namespace millrace::gnark {

// gnark's proving key, as `WriteTo`, `WriteRawTo` or `WriteDump` wrote it. Faults are `Fault::input`.

/// The file has no magic number, so this looks for a dump's marker, or the size of a domain.
bool starts_like_proving_key(std::span<const std::byte> bytes);

struct PointArray {
    std::string_view name;
    std::uint64_t offset = 0, count = 0;
};

struct KeyLayout {
    KeyHeader header;
    /// Of the arrays' points, and of the five that stand alone.
    PointForm form = PointForm::raw, lone_form = PointForm::raw;
    /// Where alpha, beta and delta lie in G1, and beta and delta in G2.
    std::uint64_t g1_offset = 0, g2_offset = 0;
    /// For A and then for B, a byte for each wire, which is 1 if the wire has no point.
    std::uint64_t absences_offset = 0;
    PointArray a, b1, z, k, b2;
    /// For each commitment.
    std::vector<PointArray> bases, sigma_bases;
};

/// Finds the curve, the version and the encoding, and checks every count against the file's size and the other counts.
KeyLayout read_key_layout(const MappedFile& file);

}  // namespace millrace::gnark

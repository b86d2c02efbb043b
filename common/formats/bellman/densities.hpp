#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/formats/key_header.hpp"
#include "common/formats/wire_set.hpp"

namespace millrace {

// A .params leaves out the points of wires that are absent from A or from B, and does not say which. The densities do:
// bitmaps of u64 words, lowest bit first, over the inputs (which count the constant wire) and over the other wires.
// Every input is in A.

/// A frozen memfd. Bits past a bitmap's end are ignored, so equal densities give equal bytes. A bitmap with too few
/// words is a `Fault::input`.
Descriptor write_densities(std::uint64_t inputs, std::uint64_t aux, std::span<const std::uint64_t> a_aux,
                           std::span<const std::uint64_t> b_input, std::span<const std::uint64_t> b_aux);

/// Throws `Fault::input` unless `write_densities` made the file, and its sizes and counts of ones are those of the key,
/// which messages call `key_name`.
void check_densities(const MappedFile& file, const KeyHeader& key, std::string_view key_name);

struct Densities {
    WireSet a, b;
};

/// Calls `check_densities` first.
Densities read_densities(const MappedFile& file, const KeyHeader& key, std::string_view key_name);

}  // namespace millrace

#pragma once

#include "common/matrices/matrices.hpp"

namespace millrace {

/// Fills `ProvingKey::row_offsets` so that a and b often equal them together, since such a row has no scalar. They come
/// from the circuit alone, and so tell nothing of any witness.
void choose_row_offsets(const Matrices& matrices, std::span<std::int8_t> offsets);

/// Whether the line equals this offset for every witness.
bool is_always(const Matrices& matrices, std::uint64_t line, std::int8_t offset);

}  // namespace millrace

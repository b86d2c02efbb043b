#pragma once

#include <cstddef>
#include <cstdint>

namespace millrace {

/// EIP-7594 extends a blob to twice its length, and cuts that into cells.
inline constexpr std::size_t cells_per_blob = 128, scalars_per_cell = 64;

/// What a job wants for each polynomial besides its commitment. Batch files and results keep the bits.
struct KzgParts {
    enum Part : std::uint8_t { opening = 1, cell_proofs = 2, cells = 4, blob_proof = 8 };

    std::uint8_t bits = 0;

    [[nodiscard]] bool has(Part part) const { return (bits & part) != 0; }
    [[nodiscard]] constexpr bool any() const { return bits != 0; }
    /// An opening stands alone, and the other parts come with cell proofs.
    [[nodiscard]] bool is_valid() const {
        return bits <= opening || (has(cell_proofs) && !has(opening) && bits < 2 * blob_proof);
    }

    static KzgParts of_blob(bool with_cells, bool with_blob_proof) {
        return {static_cast<std::uint8_t>(cell_proofs | (with_cells ? cells : 0) | (with_blob_proof ? blob_proof : 0))};
    }

    friend bool operator==(const KzgParts&, const KzgParts&) = default;
};

}  // namespace millrace

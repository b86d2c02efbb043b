#pragma once

#include <filesystem>

#include "cli/fabricate/sectors.hpp"

namespace millrace::filecoin {

/// A request as Curio would send it.
struct RequestFiles {
    std::string request;
    /// A PoRep's C1 output, or the bincode of each sector or partition.
    std::vector<std::string> payloads;
    bool is_c1 = false;

    static RequestFiles of(const Fabricated& proof);

    /// Reads the files as `submit` would. `shape` overrides the request's, for circuits that no request can name.
    [[nodiscard]] std::vector<Partition> read(const std::optional<Shape>& shape = std::nullopt) const;

    struct Paths {
        std::string request;
        std::vector<std::string> payloads;
    };

    /// vanilla_proof.bin, or vanilla_proofs-N.bin.
    [[nodiscard]] std::string payload_name(std::size_t index) const;
    /// Creates the folder, and writes request.json and the payloads into it.
    [[nodiscard]] Paths write(const std::filesystem::path& folder) const;
};

/// Where a benchmark keeps a request.
inline std::filesystem::path fabricated_folder(const std::filesystem::path& parent, const Shape& shape,
                                               std::uint64_t seed) {
    return parent / (shape.id() + "-" + std::to_string(seed));
}

}  // namespace millrace::filecoin

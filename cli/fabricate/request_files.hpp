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

    struct Paths {
        std::string request;
        std::vector<std::string> payloads;
    };

    /// As request.json, and vanilla_proof.bin or vanilla_proofs-N.bin. It creates the folder.
    [[nodiscard]] Paths write(const std::filesystem::path& folder) const;
};

}  // namespace millrace::filecoin

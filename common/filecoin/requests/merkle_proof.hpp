#pragma once

#include "common/filecoin/partition.hpp"

namespace millrace::filecoin {

/// A path as payloads list it, with the parts of a compound tree joined.
struct MerkleProof {
    struct Level {
        std::vector<Element> siblings;
        std::uint64_t position = 0;
    };

    Element root{}, leaf{};
    std::vector<Level> levels;

    /// A path of another tree is a `Fault::input`. `where` begins the message.
    [[nodiscard]] Opening opening(const Shape& shape, const Tree& tree, std::string_view where) const;
};

/// Throws `Fault::input` if a list's length is not the one that the shape requires.
void expect_count(std::uint64_t found, std::uint64_t wanted, std::string_view things, const Shape& shape,
                  std::string_view where);

}  // namespace millrace::filecoin

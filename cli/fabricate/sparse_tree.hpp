#pragma once

#include <functional>
#include <map>

#include "common/filecoin/partition.hpp"

namespace millrace::filecoin {

/// A Merkle tree of which only the paths of some leaves are hashed.
class SparseTree {
public:
    using Leaves = std::map<std::uint64_t, Element>;
    /// Gives a node that has none of those leaves under it. Level 0 is that of the leaves.
    using Filler = std::function<Element(unsigned level, std::uint64_t index)>;

    SparseTree(const Tree& tree, Leaves leaves, Filler filler);

    /// A whole tree whose leaves are cut into equal regions, with one value in each. Its root does not depend on which
    /// leaves are `opened`.
    static SparseTree of_regions(const Tree& tree, const std::vector<Element>& values,
                                 std::span<const std::uint32_t> opened);

    [[nodiscard]] Element node(unsigned level, std::uint64_t index) const;
    [[nodiscard]] Element root() const { return node(tree_.levels(), 0); }
    /// `leaf` must be one of the leaves that were given.
    [[nodiscard]] Opening open(std::uint64_t leaf) const;

private:
    void append_children(unsigned level, std::uint64_t parent, std::vector<Element>& children) const;

    Tree tree_;
    std::vector<Leaves> levels_;
    Filler filler_;
};

}  // namespace millrace::filecoin

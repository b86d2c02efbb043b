#include "common/filecoin/requests/merkle_proof.hpp"

#include "common/base/error.hpp"

namespace millrace::filecoin {

void expect_count(std::uint64_t found, std::uint64_t wanted, std::string_view things, const Shape& shape,
                  std::string_view where) {
    if (found == wanted) return;
    fail(Fault::input, "{}: it has {} {}, but {} has {}. Is it for another sector size, or another kind of proof?",
         where, found, things, shape.id(), wanted);
}

Opening MerkleProof::opening(const Shape& shape, const Tree& tree, std::string_view where) const {
    expect_count(levels.size(), tree.levels(), "levels in a path", shape, where);
    Opening result{.root = root};
    result.children.reserve(tree.children_below(tree.levels()));
    for (unsigned level = 0; level < levels.size(); ++level) {
        const auto& [siblings, position] = levels[level];
        expect_count(siblings.size(), tree.arity(level) - 1, "siblings at one level of a path", shape, where);
        if (position > siblings.size())
            fail(Fault::input, "{}: a path takes child {} of a node that has {}", where, position, tree.arity(level));
        result.index |= position << tree.bits_below(level);
        const auto first = result.children.insert(result.children.end(), siblings.begin(), siblings.end());
        result.children.insert(first + position, level == 0 ? leaf : Element{});
    }
    return result;
}

}  // namespace millrace::filecoin

#include "cli/fabricate/sparse_tree.hpp"

#include "common/base/check.hpp"
#include "common/filecoin/hashes.hpp"

namespace millrace::filecoin {
namespace {

/// `children` lie one parent's after another's.
std::vector<Element> parents_of(const Tree& tree, unsigned level, const std::vector<Element>& children) {
    const unsigned arity = tree.arity(level);
    std::vector<Element> parents(children.size() / arity);
    std::vector<const Element*> preimages(parents.size());
    for (std::size_t i = 0; i < parents.size(); ++i) preimages[i] = &children[i * arity];
    hash_level(tree, level, preimages, parents);
    return parents;
}

}  // namespace

SparseTree::SparseTree(const Tree& tree, Leaves leaves, Filler filler)
    : tree_(tree), levels_{std::move(leaves)}, filler_(std::move(filler)) {
    for (unsigned level = 0; level < tree.levels(); ++level) {
        Leaves parents;
        std::vector<Element> children;
        for (const auto& [index, value] : levels_[level]) {
            const std::uint64_t parent = index / tree.arity(level);
            if (parents.try_emplace(parent).second) append_children(level, parent, children);
        }
        const std::vector<Element> values = parents_of(tree, level, children);
        for (std::size_t i = 0; auto& [index, value] : parents) value = values[i++];
        levels_.push_back(std::move(parents));
    }
}

SparseTree SparseTree::of_regions(const Tree& tree, const std::vector<Element>& values,
                                  std::span<const std::uint32_t> opened) {
    const unsigned bits_in_region = tree.bits_below(tree.levels()) - std::countr_zero(values.size());
    // By level, the node that each region repeats. Above these, every node has some region's first leaf under it.
    std::vector<std::vector<Element>> repeated{values};
    for (unsigned level = 0; level < tree.levels() && tree.bits_below(level + 1) <= bits_in_region; ++level) {
        std::vector<Element> children;
        for (const Element& value : repeated.back()) children.insert(children.end(), tree.arity(level), value);
        repeated.push_back(parents_of(tree, level, children));
    }
    Leaves leaves;
    for (std::uint64_t region = 0; region < values.size(); ++region) leaves[region << bits_in_region] = values[region];
    for (const std::uint32_t leaf : opened) leaves[leaf] = values[leaf >> bits_in_region];
    return {tree, std::move(leaves), [=](unsigned level, std::uint64_t index) {
                return repeated.at(level)[index << tree.bits_below(level) >> bits_in_region];
            }};
}

Element SparseTree::node(unsigned level, std::uint64_t index) const {
    const auto found = levels_[level].find(index);
    return found != levels_[level].end() ? found->second : filler_(level, index);
}

void SparseTree::append_children(unsigned level, std::uint64_t parent, std::vector<Element>& children) const {
    for (unsigned i = 0; i < tree_.arity(level); ++i) children.push_back(node(level, parent * tree_.arity(level) + i));
}

Opening SparseTree::open(std::uint64_t leaf) const {
    MILLRACE_CHECK(levels_[0].contains(leaf));
    Opening opening{.index = leaf, .root = root()};
    for (unsigned level = 0; level < tree_.levels(); ++level)
        append_children(level, leaf >> tree_.bits_below(level + 1), opening.children);
    return opening;
}

}  // namespace millrace::filecoin

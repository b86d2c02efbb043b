#pragma once

#include "common/filecoin/partition.hpp"
#include "synth_worker/filecoin/circuits/sha256.hpp"

namespace millrace::filecoin {

/// A parent in the tree.
template <System S>
Num<S> hash_children(S& cs, const Tree& tree, NumSpan<S> children) {
    if (!tree.uses_sha256) return cs.poseidon(poseidon_for(children.size()), children);
    const auto left = typename S::Words(cs).unpack(children[0]);
    const auto right = typename S::Words(cs).unpack(children[1]);
    return sha256_to_num<S>(cs, std::array{left, right});
}

/// Enforces that `comm_r` commits to a column tree and a replica.
template <System S>
void enforce_comm_r(S& cs, const Num<S>& comm_r, const Num<S>& comm_c, const Num<S>& comm_r_last) {
    enforce_equal(cs, comm_r, cs.poseidon(Poseidon::pair, std::array{comm_c, comm_r_last}));
}

/// The siblings `s` with `x` among them, at the position that has these bits.
template <System S>
Nums<S> insert(S& cs, const Num<S>& x, NumSpan<S> bits, NumSpan<S> s) {
    if (bits.size() == 1) return {pick(cs, bits[0], s[0], x), pick(cs, bits[0], x, s[0])};

    const Num<S>&low = bits[0], &middle = bits[1], &high = bits[2];
    const Num<S> is_first = cs.allocate(Element::of(!is_set(low) && !is_set(middle)));
    cs.enforce(Sum<S>(cs.one()) - low, Sum<S>(cs.one()) - middle, is_first);
    const Num<S> is_last = multiply(cs, low, middle);

    // Each child is first picked as if x were in its half, where the siblings are p, q and r. If x is in the other
    // half, the child is a fixed sibling.
    Nums<S> children;
    children.reserve(8);
    for (const unsigned half : {0, 4}) {
        const Num<S>&p = s[half], &q = s[half + 1], &r = s[half + 2];
        const auto add_child = [&](const Num<S>& in_this_half) {
            const std::size_t child = children.size();
            children.push_back(half == 0 ? pick(cs, high, s[child], in_this_half)
                                         : pick(cs, high, in_this_half, s[child - 1]));
        };
        add_child(pick(cs, is_first, x, p));
        add_child(pick(cs, middle, q, pick(cs, low, x, p)));
        add_child(pick(cs, middle, pick(cs, low, r, x), q));
        add_child(pick(cs, is_last, x, r));
    }
    return children;
}

template <System S>
Nums<S> allocate_siblings(S& cs, const Tree& tree, const Opening& opening, unsigned level) {
    const std::span<const Element> children = opening.level(tree, level);
    Nums<S> siblings;
    siblings.reserve(children.size());
    for (unsigned i = 0; i < children.size(); ++i) {
        if (i != tree.position(opening.index, level)) siblings.push_back(cs.allocate(children[i]));
    }
    return siblings;
}

/// Enforces that `leaf` lies under `root`, at the index that is the next public input.
template <System S>
void open_at_input(S& cs, const Tree& tree, const Opening& opening, const Num<S>& leaf, const Num<S>& root) {
    Num<S> node = leaf;
    Nums<S> index_bits;
    for (unsigned level = 0; level < tree.levels(); ++level) {
        const Nums<S> bits =
            allocate_bits(cs, Element::of(tree.position(opening.index, level)), std::countr_zero(tree.arity(level)));
        const Nums<S> siblings = allocate_siblings(cs, tree, opening, level);
        node = hash_children<S>(cs, tree, insert<S>(cs, node, bits, siblings));
        index_bits.insert(index_bits.end(), bits.begin(), bits.end());
    }
    pack_into_input<S>(cs, index_bits);
    enforce_equal(cs, node, root);
}

/// The siblings of each level from `first` up to `end`.
template <System S>
std::vector<Nums<S>> allocate_path(S& cs, const Tree& tree, const Opening& opening, unsigned first, unsigned end) {
    std::vector<Nums<S>> path;
    for (unsigned level = first; level < end; ++level) path.push_back(allocate_siblings(cs, tree, opening, level));
    return path;
}

/// Enforces that `leaf` lies under `root`, at the index whose bits begin `bits`.
template <System S>
void open_at_bits(S& cs, const Tree& tree, const std::vector<Nums<S>>& path, NumSpan<S> bits, const Num<S>& leaf,
                  const Num<S>& root) {
    Num<S> node = leaf;
    for (const Nums<S>& siblings : path) {
        const unsigned used = std::countr_zero(siblings.size() + 1);
        node = hash_children<S>(cs, tree, insert<S>(cs, node, bits.first(used), siblings));
        bits = bits.subspan(used);
    }
    enforce_equal(cs, node, root);
}

}  // namespace millrace::filecoin

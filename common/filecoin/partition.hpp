#pragma once

#include <span>
#include <variant>

#include "common/filecoin/element.hpp"
#include "common/filecoin/proof_type.hpp"

/// What one partition's circuit is given. A partition file stores these structures field by field, so a change to any
/// of them is a new version of that file.
namespace millrace::filecoin {

/// A leaf's path in a tree.
struct Opening {
    std::uint64_t index = 0;
    Element root{};
    /// The children of each node along the path, from the leaves up. A payload lists only the siblings, and
    /// `verify_vanilla` fills in the rest. With those in place, no hash has to wait for another.
    std::vector<Element> children;

    [[nodiscard]] std::span<const Element> level(const Tree& tree, unsigned level) const {
        return std::span(children).subspan(tree.children_below(level), tree.arity(level));
    }
    /// The path's own node among the children at a level, which for level 0 is the leaf.
    [[nodiscard]] const Element& node(const Tree& tree, unsigned level) const {
        return children[tree.children_below(level) + tree.position(index, level)];
    }
    Element& node(const Tree& tree, unsigned level) {
        return children[tree.children_below(level) + tree.position(index, level)];
    }

    friend bool operator==(const Opening&, const Opening&) = default;
};

struct PostSector {
    std::uint64_t id = 0;
    Element comm_r{}, comm_c{}, comm_r_last{};
    std::vector<Opening> openings;

    friend bool operator==(const PostSector&, const PostSector&) = default;
};

struct Post {
    Element randomness{};
    /// In order of their ids. The circuit repeats the last until it has enough.
    std::vector<PostSector> sectors;
};

/// A node's label in every layer. The labels' hash is the node's leaf in the column tree.
struct Column {
    std::vector<Element> labels;
    Opening opening;
};

struct PorepChallenge {
    Opening data, replica;
    Column own;
    std::vector<Column> parents;
};

struct Porep {
    Element replica_id{}, comm_d{}, comm_r{}, comm_c{}, comm_r_last{};
    Bytes32 seed{};
    std::vector<PorepChallenge> challenges;
};

struct SnapChallenge {
    Opening old_replica, new_data, new_replica;
};

struct Snap {
    Element comm_r_old{}, comm_d_new{}, comm_r_new{}, comm_c{};
    /// A row of the new data tree, across the part that belongs to this partition.
    std::vector<Element> apex_leaves;
    std::vector<SnapChallenge> challenges;
};

struct Partition {
    ProofType type;
    /// The partition's position in the whole proof, on which its challenges depend.
    std::uint32_t index = 0;
    std::variant<Post, Porep, Snap> body;

    /// Zeros in the circuit's shape, for questions that do not depend on values. A PoSt gets one sector.
    static Partition blank(const Shape& shape);
};

/// The sector that a step of a PoSt's circuit opens, and which of its paths.
template <class AnyPost>
auto post_step(const Shape& shape, AnyPost& post, unsigned step) {
    auto& sector = post.sectors[std::min<std::size_t>(step, post.sectors.size() - 1)];
    auto openings = std::span(sector.openings).subspan(shape.kind == Kind::winning ? step : 0, shape.challenges);
    return std::pair<const PostSector&, decltype(openings)>(sector, openings);
}

/// Calls `visit(tree, opening)` for each path of one step, in the circuit's order.
template <class AnyPartition, class Visit>
void for_each_opening(AnyPartition& partition, unsigned step, const Visit& visit) {
    const Shape& shape = partition.type.shape;
    const Tree data = shape.data_tree(), replica = shape.replica_tree();
    if (auto* post = std::get_if<Post>(&partition.body)) {
        for (auto& opening : post_step(shape, *post, step).second) visit(replica, opening);
    } else if (auto* porep = std::get_if<Porep>(&partition.body)) {
        auto& challenge = porep->challenges[step];
        visit(data, challenge.data);
        for (auto& parent : challenge.parents) visit(replica, parent.opening);
        visit(replica, challenge.replica);
        visit(replica, challenge.own.opening);
    } else {
        auto& challenge = std::get<Snap>(partition.body).challenges[step];
        visit(replica, challenge.old_replica);
        visit(replica, challenge.new_replica);
        visit(data, challenge.new_data);
    }
}

/// How many of the circuit's steps have paths of their own. The rest repeat a WindowPoSt's last sector.
unsigned distinct_steps(const Partition& partition);

}  // namespace millrace::filecoin

#include "common/filecoin/partition.hpp"

namespace millrace::filecoin {

Partition Partition::blank(const Shape& shape) {
    const auto opening = [](const Tree& tree) {
        return Opening{.children = std::vector<Element>(tree.children_below(tree.levels()))};
    };
    const Opening data = opening(shape.data_tree()), replica = opening(shape.replica_tree());
    Partition partition{.type = ProofType::current(shape)};
    if (shape.is_post()) {
        partition.body = Post{.sectors = {{.openings = std::vector(shape.paths_per_sector(), replica)}}};
    } else if (shape.kind == Kind::porep) {
        const Column column{std::vector<Element>(shape.layers), replica};
        const PorepChallenge challenge{data, replica, column, std::vector(all_parents, column)};
        partition.body = Porep{.challenges = std::vector(shape.challenges, challenge)};
    } else {
        partition.body = Snap{.apex_leaves = std::vector<Element>(std::size_t{1} << SnapLayout(shape).apex_bits),
                              .challenges = std::vector(shape.challenges, SnapChallenge{replica, data, replica})};
    }
    return partition;
}

unsigned distinct_steps(const Partition& partition) {
    const Shape& shape = partition.type.shape;
    return shape.kind == Kind::window ? std::get<Post>(partition.body).sectors.size() : shape.steps();
}

}  // namespace millrace::filecoin

#include "cli/fabricate/sectors.hpp"

#include <numeric>
#include <set>

#include "cli/fabricate/sparse_tree.hpp"
#include "common/filecoin/graph.hpp"
#include "common/filecoin/hashes.hpp"
#include "common/filecoin/poseidon/poseidon.hpp"
#include "common/filecoin/statement.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace::filecoin {
namespace {

/// Pseudo-random values that depend only on the seed and on the arguments of the draw.
struct Draws {
    std::uint64_t seed;

    Element operator()(std::string_view purpose, std::uint64_t first = 0, std::uint64_t second = 0) const {
        return Element::from_digest(sha256(seed, purpose, first, second));
    }

    [[nodiscard]] std::vector<Element> list(std::string_view purpose, std::size_t count,
                                            std::uint64_t which = 0) const {
        std::vector<Element> values(count);
        for (std::size_t i = 0; i < count; ++i) values[i] = (*this)(purpose, which, i);
        return values;
    }

    [[nodiscard]] SparseTree::Filler filler(std::string purpose) const {
        return [draw = *this, purpose = std::move(purpose)](unsigned level, std::uint64_t index) {
            return draw(purpose, level, index);
        };
    }
};

constexpr std::size_t data_regions = 16;

Fabricated fabricate_post(const ProofType& type, const Draws& draw, unsigned sector_count) {
    const Shape& shape = type.shape;
    const Element randomness = draw("randomness");
    std::vector<PostSector> sectors(sector_count);
    parallel_for(sectors.size(), [&](std::size_t place) {
        PostSector& sector = sectors[place];
        sector.id = 1 + 2 * place;
        const SparseTree::Filler filler = draw.filler("replica " + std::to_string(sector.id));
        const std::vector<std::uint32_t> challenges = post_challenges(type, randomness, sector.id, place);
        SparseTree::Leaves leaves;
        for (const std::uint32_t leaf : challenges) leaves[leaf] = filler(0, leaf);
        const SparseTree tree(shape.replica_tree(), std::move(leaves), filler);
        for (const std::uint32_t leaf : challenges) sector.openings.push_back(tree.open(leaf));
        sector.comm_c = draw("comm_c", sector.id);
        sector.comm_r_last = tree.root();
        sector.comm_r = comm_r_of(sector.comm_c, sector.comm_r_last);
    });

    Fabricated result;
    for (std::size_t place = 0; place < sectors.size(); ++place) {
        const auto index = static_cast<std::uint32_t>(place / shape.sectors);
        if (index == result.partitions.size()) result.partitions.push_back({type, index, Post{randomness}});
        std::get<Post>(result.partitions.back().body).sectors.push_back(std::move(sectors[place]));
    }
    return result;
}

using Columns = std::map<std::uint32_t, std::vector<Element>>;

/// The columns of the nodes and of their parents. The nodes' labels are true to their parents', and the rest are drawn.
Columns label_nodes(const ProofType& type, const Element& replica_id, const std::set<std::uint32_t>& nodes,
                    const Draws& draw) {
    const StackedGraph graph(type);
    Columns columns;
    const auto column = [&](std::uint32_t node) -> std::vector<Element>& {
        return columns.try_emplace(node, draw.list("labels", type.shape.layers, node)).first->second;
    };
    // A label depends on earlier nodes of its layer, and on any of the layer before.
    for (unsigned layer = 1; layer <= type.shape.layers; ++layer) {
        for (const std::uint32_t node : nodes) {
            ParentColumns parents;
            for (std::size_t i = 0; const std::uint32_t parent : graph.parents(node)) parents[i++] = column(parent);
            column(node)[layer - 1] = label_of(replica_id, layer, node, parents);
        }
    }
    return columns;
}

Fabricated fabricate_porep(const ProofType& type, const Draws& draw) {
    const Shape& shape = type.shape;
    Fabricated result{.sector_number = draw("sector").plain.bits(0, 20), .ticket = draw("ticket").bytes()};
    const std::vector<Element> data = draw.list("data", data_regions);
    Porep porep{.comm_d = SparseTree::of_regions(shape.data_tree(), data, {}).root(), .seed = draw("seed").bytes()};
    porep.replica_id = replica_id_of(type, fabricated_miner, result.sector_number, result.ticket, porep.comm_d);

    MILLRACE_CHECK(!type.is_synthetic() || shape.node_bits <= 18);
    std::vector<std::uint32_t> nodes(type.is_synthetic() ? shape.nodes() - 1 : 0);
    std::iota(nodes.begin(), nodes.end(), 1);
    for (unsigned index = 0; index < shape.partitions() && !type.is_synthetic(); ++index) {
        for (const std::uint32_t node : porep_challenges(type, porep, index)) nodes.push_back(node);
    }
    const Columns columns = label_nodes(type, porep.replica_id, {nodes.begin(), nodes.end()}, draw);

    const SparseTree data_tree = SparseTree::of_regions(shape.data_tree(), data, nodes);
    SparseTree::Leaves column_hashes, encoded;
    for (const auto& [node, labels] : columns) column_hashes[node] = poseidon(poseidon_for(shape.layers), labels);
    for (const std::uint32_t node : nodes) encoded[node] = columns.at(node).back() + data_tree.node(0, node);
    const SparseTree column_tree(shape.replica_tree(), std::move(column_hashes), draw.filler("columns"));
    const SparseTree replica_tree(shape.replica_tree(), std::move(encoded), draw.filler("replica"));
    porep.comm_c = column_tree.root();
    porep.comm_r_last = replica_tree.root();
    porep.comm_r = comm_r_of(porep.comm_c, porep.comm_r_last);

    const StackedGraph graph(type);
    const auto open_column = [&](std::uint32_t node) { return Column{columns.at(node), column_tree.open(node)}; };
    for (std::uint32_t index = 0; index < shape.partitions(); ++index) {
        porep.challenges.clear();
        for (const std::uint32_t node : porep_challenges(type, porep, index)) {
            porep.challenges.push_back({data_tree.open(node), replica_tree.open(node), open_column(node)});
            for (const std::uint32_t parent : graph.parents(node))
                porep.challenges.back().parents.push_back(open_column(parent));
        }
        result.partitions.push_back({type, index, porep});
    }
    return result;
}

/// The challenges depend on the whole new replica. So the sector is constant within each region that shares an encoding
/// factor, and its trees are whole.
Fabricated fabricate_snap(const ProofType& type, const Draws& draw) {
    const Shape& shape = type.shape;
    const SnapLayout layout(shape);
    const Tree replica = shape.replica_tree();
    const std::size_t regions = std::size_t{1} << layout.region_bits();
    const std::vector<Element> old_replica = draw.list("replica", regions), data = draw.list("data", regions);

    Snap snap{.comm_d_new = SparseTree::of_regions(shape.data_tree(), data, {}).root(), .comm_c = draw("comm_c")};
    snap.comm_r_old = comm_r_of(snap.comm_c, SparseTree::of_regions(replica, old_replica, {}).root());
    std::vector<Element> new_replica(regions);
    for (std::size_t i = 0; i < regions; ++i)
        new_replica[i] = old_replica[i] + data[i] * encoding_factor(snap.comm_d_new, snap.comm_r_old, i);
    snap.comm_r_new = comm_r_of(snap.comm_c, SparseTree::of_regions(replica, new_replica, {}).root());

    std::vector<std::uint32_t> nodes;
    for (unsigned index = 0; index < shape.partitions(); ++index) {
        for (const std::uint32_t node : snap_challenges(shape, snap.comm_r_new, index)) nodes.push_back(node);
    }
    const SparseTree old_tree = SparseTree::of_regions(replica, old_replica, nodes);
    const SparseTree data_tree = SparseTree::of_regions(shape.data_tree(), data, nodes);
    const SparseTree new_tree = SparseTree::of_regions(replica, new_replica, nodes);

    Fabricated result;
    for (std::uint32_t index = 0; index < shape.partitions(); ++index) {
        Snap part = snap;
        for (std::uint64_t leaf = 0; leaf < 1U << layout.apex_bits; ++leaf)
            part.apex_leaves.push_back(data_tree.node(layout.path_bits, index << layout.apex_bits | leaf));
        for (const std::uint32_t node : std::span(nodes).subspan(index * shape.challenges, shape.challenges))
            part.challenges.push_back({old_tree.open(node), data_tree.open(node), new_tree.open(node)});
        result.partitions.push_back({type, index, std::move(part)});
    }
    return result;
}

}  // namespace

Fabricated fabricate(const ProofType& type, std::uint64_t seed, unsigned window_sectors) {
    const Draws draw{seed};
    if (type.shape.kind == Kind::porep) return fabricate_porep(type, draw);
    if (type.shape.kind == Kind::snap) return fabricate_snap(type, draw);
    if (type.shape.kind == Kind::winning) return fabricate_post(type, draw, 1);
    return fabricate_post(type, draw, window_sectors != 0 ? window_sectors : type.shape.sectors);
}

}  // namespace millrace::filecoin

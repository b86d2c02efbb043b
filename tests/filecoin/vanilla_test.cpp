#include "common/filecoin/vanilla.hpp"

#include <gtest/gtest.h>

#include "cli/fabricate/sparse_tree.hpp"
#include "common/filecoin/poseidon/poseidon.hpp"
#include "common/filecoin/statement.hpp"
#include "tests/filecoin/helpers.hpp"
#include "tests/support/files.hpp"

namespace millrace::filecoin {
namespace {

using testing::fails_with;

Partition real_partition(const std::string& name) { return files_in(case_folder(name).value()).read().at(0); }

/// Both the verifier, with these words, and the circuit.
::testing::AssertionResult both_refuse(Partition partition, std::string_view words) {
    if (Synthesised(partition).usage) return ::testing::AssertionFailure() << "it satisfies the circuit";
    return fails_with(Fault::input, words, [&] { verify_vanilla(partition, std::array{std::string("payload")}); });
}

/// Gives the first opening another leaf, and makes them all paths of the tree that results. Returns its root.
Element replace_leaf(const Tree& tree, const std::vector<Opening*>& openings, const Element& leaf) {
    std::map<std::pair<unsigned, std::uint64_t>, Element> nodes;
    SparseTree::Leaves leaves;
    for (const Opening* opening : openings) {
        leaves[opening->index] = opening->node(tree, 0);
        std::uint64_t index = opening->index;
        for (unsigned level = 0; level < tree.levels(); index /= tree.arity(level++)) {
            for (std::uint64_t child = index - index % tree.arity(level);
                 const Element& node : opening->level(tree, level))
                nodes[{level, child++}] = node;
        }
    }
    leaves[openings.front()->index] = leaf;
    const SparseTree changed(tree, leaves, [&](unsigned level, std::uint64_t index) {
        return nodes.at({level, index});
    });
    for (Opening* opening : openings) *opening = changed.open(opening->index);
    return changed.root();
}

TEST(VanillaProofs, EveryValueOfAPorepCounts) {
    const Partition good = real_partition("porep-2k");
    const auto refuses = [&](std::string_view words, const std::function<Element&(Porep&)>& value) {
        Partition changed = good;
        value(std::get<Porep>(changed.body)).plain.limb[0] ^= 1;
        return fails_with(Fault::input, words, [&] { verify_vanilla(changed, std::array{std::string("c1.json")}); });
    };
    const Tree data = good.type.shape.data_tree(), replica = good.type.shape.replica_tree();
    EXPECT_TRUE(refuses(
        "c1.json: partition 0: a path of challenge 0 opens", [](Porep & p) -> auto& { return p.replica_id; }));
    EXPECT_TRUE(refuses(
        "another root than comm_d", [](Porep & p) -> auto& { return p.comm_d; }));
    EXPECT_TRUE(refuses(
        "comm_r is not the hash", [](Porep & p) -> auto& { return p.comm_r; }));
    EXPECT_TRUE(refuses(
        "challenge 1 does not lead", [&](Porep & p) -> auto& { return p.challenges[1].data.node(data, 0); }));
    EXPECT_TRUE(refuses(
        "challenge 1 does not lead", [&](Porep & p) -> auto& { return p.challenges[1].replica.node(replica, 0); }));
    EXPECT_TRUE(refuses(
        "does not hash to its path's leaf", [](Porep & p) -> auto& { return p.challenges[1].parents[13].labels[1]; }));
    EXPECT_TRUE(refuses(
        "does not hash to its path's leaf", [](Porep & p) -> auto& { return p.challenges[0].own.labels[0]; }));
}

TEST(VanillaProofs, APorepsTreesMustBeThoseThatCommRCommitsTo) {
    for (const auto& [root, words] :
         {std::pair{&Porep::comm_c, "than comm_c"}, {&Porep::comm_r_last, "than comm_r_last"}}) {
        Partition partition = real_partition("porep-2k");
        auto& porep = std::get<Porep>(partition.body);
        porep.*root = Element::of(1);
        porep.comm_r = comm_r_of(porep.comm_c, porep.comm_r_last);
        EXPECT_TRUE(both_refuse(partition, words));
    }
}

TEST(VanillaProofs, AWrongLabelIsFoundUnderATreeThatAgreesWithIt) {
    Partition partition = real_partition("porep-2k");
    auto& porep = std::get<Porep>(partition.body);
    std::vector<Column*> columns;
    for (PorepChallenge& challenge : porep.challenges) {
        columns.push_back(&challenge.own);
        for (Column& parent : challenge.parents) columns.push_back(&parent);
    }
    std::vector<Opening*> openings;
    for (Column* column : columns) {
        if (column->opening.index == columns[0]->opening.index) column->labels[0] = Element::of(1);
        openings.push_back(&column->opening);
    }
    const Shape& shape = partition.type.shape;
    porep.comm_c =
        replace_leaf(shape.replica_tree(), openings, poseidon(poseidon_for(shape.layers), columns[0]->labels));
    porep.comm_r = comm_r_of(porep.comm_c, porep.comm_r_last);
    EXPECT_TRUE(both_refuse(partition, "the label of challenge 0 in layer 1 is not the hash of its parents"));
}

TEST(VanillaProofs, AWronglyEncodedReplicaIsFoundUnderATreeThatAgreesWithIt) {
    Partition partition = real_partition("porep-2k");
    auto& porep = std::get<Porep>(partition.body);
    porep.comm_r_last = replace_leaf(partition.type.shape.replica_tree(),
                                     {&porep.challenges[1].replica, &porep.challenges[0].replica}, Element::of(1));
    porep.comm_r = comm_r_of(porep.comm_c, porep.comm_r_last);
    EXPECT_TRUE(both_refuse(partition, "the replica at challenge 1 is not the data plus the last label"));
}

TEST(VanillaProofs, EveryValueOfSnapDealsCounts) {
    const auto refused = [](std::string_view words, const std::function<void(Snap&, const Tree&)>& change) {
        Partition partition = real_partition("snap-2k");
        change(std::get<Snap>(partition.body), partition.type.shape.replica_tree());
        return both_refuse(partition, words);
    };
    EXPECT_TRUE(refused("apex leaves are not", [](Snap& snap, const Tree&) { snap.apex_leaves[1] = Element::of(1); }));
    EXPECT_TRUE(refused("comm_r_new is not", [](Snap& snap, const Tree&) {
        snap.comm_c = Element::of(1);
        snap.comm_r_old = comm_r_of(snap.comm_c, snap.challenges[0].old_replica.root);
    }));
    EXPECT_TRUE(refused("than the old replica's", [](Snap& snap, const Tree& tree) {
        replace_leaf(tree, {&snap.challenges[3].old_replica}, Element::of(1));
    }));
    EXPECT_TRUE(refused("than the new replica's", [](Snap& snap, const Tree& tree) {
        // The circuit computes this path's leaf by itself, so a sibling has to change.
        Opening& opening = snap.challenges[3].new_replica;
        opening.children[tree.position(opening.index, 0) ^ 1] = Element::of(1);
        replace_leaf(tree, {&opening}, opening.node(tree, 0));
    }));
    EXPECT_TRUE(refused("challenge 0 does not encode the new data", [](Snap& snap, const Tree& tree) {
        std::vector<Opening*> openings;
        for (SnapChallenge& challenge : snap.challenges) openings.push_back(&challenge.old_replica);
        snap.comm_r_old = comm_r_of(snap.comm_c, replace_leaf(tree, openings, Element::of(1)));
    }));
}

}  // namespace
}  // namespace millrace::filecoin

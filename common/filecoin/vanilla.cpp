#include "common/filecoin/vanilla.hpp"

#include <algorithm>

#include "common/base/error.hpp"
#include "common/filecoin/graph.hpp"
#include "common/filecoin/hashes.hpp"
#include "common/filecoin/poseidon/poseidon.hpp"
#include "common/filecoin/statement.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace::filecoin {
namespace {

/// Hashes paths of one tree upwards, a level of all of them at a time. Gives the roots.
std::vector<Element> complete_paths(const Tree& tree, std::span<Opening* const> openings) {
    std::vector<Element> nodes(openings.size());
    std::vector<const Element*> preimages(openings.size());
    for (unsigned level = 0; level < tree.levels(); ++level) {
        for (std::size_t i = 0; i < openings.size(); ++i) {
            if (level > 0) openings[i]->node(tree, level) = nodes[i];
            preimages[i] = openings[i]->level(tree, level).data();
        }
        hash_level(tree, level, preimages, nodes);
    }
    return nodes;
}

class VanillaVerifier {
public:
    VanillaVerifier(Partition& partition, std::span<const std::string> sources)
        : partition_(partition),
          shape_(partition.type.shape),
          data_(shape_.data_tree()),
          replica_(shape_.replica_tree()),
          sources_(sources) {}

    /// Cheap checks come first, so that a proof for another request is refused at once.
    void verify() {
        std::visit([this](const auto& body) { this->check_challenges(body); }, partition_.body);
        complete_all_paths();
        std::visit([this](const auto& body) { this->check_values(body); }, partition_.body);
    }

private:
    /// Names the step's sector, or else the partition.
    template <class... Args>
    [[noreturn]] void refuse(unsigned step, fmt::format_string<Args...> format, Args&&... args) const {
        const auto* post = std::get_if<Post>(&partition_.body);
        fail(Fault::input, "{}: {}: {}", sources_[std::min<std::size_t>(step, sources_.size() - 1)],
             post != nullptr ? fmt::format("sector {}", post_step(shape_, *post, step).first.id)
                             : fmt::format("partition {}", partition_.index),
             fmt::format(format, std::forward<Args>(args)...));
    }

    void expect_index(unsigned step, unsigned challenge, const Opening& opening, std::uint32_t wanted,
                      std::string_view suspects) const {
        if (opening.index == wanted) return;
        refuse(step,
               "a path of challenge {} opens node {}, but the chain asks for node {}. Was it made for another {}?",
               challenge, opening.index, wanted, suspects);
    }

    void check_challenges(const Post& post) const {
        for (unsigned step = 0; step < post.sectors.size(); ++step) {
            const PostSector& sector = post.sectors[step];
            const auto leaves = post_challenges(partition_.type, post.randomness, sector.id,
                                                std::uint64_t{partition_.index} * shape_.sectors + step);
            for (unsigned i = 0; i < leaves.size(); ++i) {
                expect_index(step, i, sector.openings[i], leaves[i],
                             partition_.type.counts_sectors()
                                 ? "randomness, registered_proof, partition or set of sectors"
                                 : "randomness or registered_proof");
            }
        }
    }

    void check_challenges(const Porep& porep) const {
        const StackedGraph graph(partition_.type);
        const auto nodes = porep_challenges(partition_.type, porep, partition_.index);
        for (unsigned step = 0; step < nodes.size(); ++step) {
            const PorepChallenge& challenge = porep.challenges[step];
            for (const Opening* opening : {&challenge.data, &challenge.replica, &challenge.own.opening})
                expect_index(step, step, *opening, nodes[step], "seed, replica or registered_proof");
            const auto parents = graph.parents(nodes[step]);
            for (unsigned i = 0; i < all_parents; ++i)
                expect_index(step, step, challenge.parents[i].opening, parents[i], "registered_proof");
        }
    }

    void check_challenges(const Snap& snap) const {
        const auto nodes = snap_challenges(shape_, snap.comm_r_new, partition_.index);
        for (unsigned step = 0; step < nodes.size(); ++step) {
            for_each_opening(partition_, step, [&](const Tree&, const Opening& opening) {
                expect_index(step, step, opening, nodes[step], "comm_r_new");
            });
        }
    }

    /// Afterwards, every path leads to the root that it names.
    void complete_all_paths() {
        // Eight steps fill every lane, whatever number of paths each has.
        constexpr std::size_t grain = max_poseidon_lanes;
        std::vector<std::uint8_t> is_broken(distinct_steps(partition_));
        parallel_ranges(is_broken.size(), grain, [&](std::size_t begin, std::size_t end) {
            for (const Tree& tree : {data_, replica_}) {
                std::vector<Opening*> openings;
                for (std::size_t step = begin; step < end; ++step) {
                    for_each_opening(partition_, step, [&](const Tree& its_tree, Opening& opening) {
                        if (its_tree.uses_sha256 == tree.uses_sha256) openings.push_back(&opening);
                    });
                }
                const std::vector<Element> roots = complete_paths(tree, openings);
                for (std::size_t i = 0; i < roots.size(); ++i)
                    is_broken[begin + i * (end - begin) / roots.size()] |= roots[i] != openings[i]->root ? 1 : 0;
            }
        });
        const unsigned step = std::find(is_broken.begin(), is_broken.end(), 1) - is_broken.begin();
        if (step == is_broken.size()) return;
        refuse(step, "a path{} does not lead to its root. The sector's files or this payload are damaged",
               shape_.kind == Kind::window ? "" : fmt::format(" of challenge {}", step));
    }

    void expect_root(unsigned step, const Opening& opening, const Element& root, std::string_view name) const {
        if (opening.root != root)
            refuse(step, "the path of node {} leads to another root than {}", opening.index, name);
    }

    void expect_commitment(unsigned step, const Element& comm_c, const Element& root, const Element& comm_r,
                           std::string_view name) const {
        if (comm_r_of(comm_c, root) != comm_r)
            refuse(step, "{} is not the hash of comm_c and the replica's root", name);
    }

    void check_values(const Post& post) const {
        for (unsigned step = 0; step < post.sectors.size(); ++step) {
            const PostSector& sector = post.sectors[step];
            expect_commitment(step, sector.comm_c, sector.comm_r_last, sector.comm_r, "comm_r");
            for (const Opening& opening : sector.openings)
                expect_root(step, opening, sector.comm_r_last, "comm_r_last");
        }
    }

    void check_values(const Porep& porep) const {
        expect_commitment(0, porep.comm_c, porep.comm_r_last, porep.comm_r, "comm_r");
        for (unsigned step = 0; step < porep.challenges.size(); ++step) {
            const PorepChallenge& challenge = porep.challenges[step];
            expect_root(step, challenge.data, porep.comm_d, "comm_d");
            expect_root(step, challenge.replica, porep.comm_r_last, "comm_r_last");
            check_columns(step, challenge, porep.comm_c);

            const ParentColumns parents = parent_columns(challenge);
            for (unsigned layer = 1; layer <= shape_.layers; ++layer) {
                if (label_of(porep.replica_id, layer, challenge.data.index, parents) != challenge.own.labels[layer - 1])
                    refuse(step, "the label of challenge {} in layer {} is not the hash of its parents", step, layer);
            }
            if (challenge.own.labels.back() + challenge.data.node(data_, 0) != challenge.replica.node(replica_, 0))
                refuse(step, "the replica at challenge {} is not the data plus the last label", step);
        }
    }

    void check_columns(unsigned step, const PorepChallenge& challenge, const Element& comm_c) const {
        std::array<const Element*, all_parents + 1> labels;
        std::array<Element, all_parents + 1> digests;
        const auto column = [&](unsigned i) -> const Column& {
            return i < all_parents ? challenge.parents[i] : challenge.own;
        };
        for (unsigned i = 0; i < labels.size(); ++i) labels[i] = column(i).labels.data();
        poseidon_each(poseidon_for(shape_.layers), labels, digests);
        for (unsigned i = 0; i < labels.size(); ++i) {
            const Opening& opening = column(i).opening;
            expect_root(step, opening, comm_c, "comm_c");
            if (digests[i] != opening.node(replica_, 0))
                refuse(step, "the column of node {} does not hash to its path's leaf", opening.index);
        }
    }

    void check_values(const Snap& snap) const {
        const SnapLayout layout(shape_);
        const SnapChallenge& first = snap.challenges.front();
        expect_commitment(0, snap.comm_c, first.old_replica.root, snap.comm_r_old, "comm_r_old");
        expect_commitment(0, snap.comm_c, first.new_replica.root, snap.comm_r_new, "comm_r_new");
        for (unsigned step = 0; step < snap.challenges.size(); ++step) {
            const auto& [old_replica, new_data, new_replica] = snap.challenges[step];
            expect_root(step, old_replica, first.old_replica.root, "the old replica's");
            expect_root(step, new_replica, first.new_replica.root, "the new replica's");
            expect_root(step, new_data, snap.comm_d_new, "comm_d_new");
            const Element factor = encoding_factor(snap.comm_d_new, snap.comm_r_old,
                                                   new_data.index >> (shape_.node_bits - layout.region_bits()));
            if (old_replica.node(replica_, 0) + new_data.node(data_, 0) * factor != new_replica.node(replica_, 0))
                refuse(step, "the new replica at challenge {} does not encode the new data", step);
        }

        std::vector<Element> row = snap.apex_leaves;
        for (std::size_t size = row.size() / 2; size > 0; size /= 2) {
            for (std::size_t i = 0; i < size; ++i) row[i] = sha256_node(row[2 * i], row[2 * i + 1]);
        }
        if (row[0] != (layout.partition_bits > 0 ? first.new_data.node(data_, layout.random_bits()) : snap.comm_d_new))
            refuse(0, "its apex leaves are not those of comm_d_new");
    }

    Partition& partition_;
    const Shape& shape_;
    Tree data_, replica_;
    std::span<const std::string> sources_;
};

}  // namespace

void verify_vanilla(Partition& partition, std::span<const std::string> sources) {
    VanillaVerifier(partition, sources).verify();
}

}  // namespace millrace::filecoin

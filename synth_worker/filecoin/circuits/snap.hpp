#pragma once

#include "common/filecoin/statement.hpp"
#include "synth_worker/filecoin/circuits/merkle.hpp"

namespace millrace::filecoin {

/// SnapDeals: at each challenged node, the new replica is the old one plus the new data times a factor, which is a hash
/// of the commitments and of the node's region. The circuit derives its own challenges from comm_r_new.
///
/// A partition's challenges all lie under one node of the data tree. The top of that subtree, its *apex*, is hashed
/// once, so that a challenge's path of SHA-256 can stop at an apex leaf.
template <System S>
class SnapCircuit {
public:
    SnapCircuit(S& cs, const Shape& shape, const Snap& snap, unsigned partition_index)
        : shape_(shape), layout_(shape), snap_(snap) {
        const Nums<S> selector = decompose(cs, allocate_public(cs, snap_selector(shape, partition_index)),
                                           layout_.partition_bits + layout_.region_bit_choices.size());
        partition_bits_.assign(selector.begin(), selector.begin() + layout_.partition_bits);
        choice_bits_.assign(selector.begin() + layout_.partition_bits, selector.end());
        const Num<S> partition = pack_bits<S>(cs, partition_bits_);

        const Num<S> comm_r_old = allocate_public(cs, snap.comm_r_old);
        const Num<S> comm_d_new = allocate_public(cs, snap.comm_d_new);
        const Num<S> comm_r_new = allocate_public(cs, snap.comm_r_new);
        phi_ = cs.poseidon(Poseidon::randomness, std::array{comm_d_new, comm_r_old});

        const SnapChallenge& first = snap.challenges.front();
        const Tree data = shape.data_tree();
        const Num<S> comm_c = cs.allocate(snap.comm_c);
        old_root_ = cs.allocate(first.old_replica.root);
        new_root_ = cs.allocate(first.new_replica.root);
        apex_leaves_ = allocate_each(cs, snap.apex_leaves);
        const auto above_apex = allocate_path(cs, data, first.new_data, layout_.random_bits(), data.levels());

        enforce_equal(cs, cs.poseidon(Poseidon::pair, std::array{comm_c, old_root_}), comm_r_old);
        enforce_equal(cs, cs.poseidon(Poseidon::pair, std::array{comm_c, new_root_}), comm_r_new);
        open_at_bits<S>(cs, data, above_apex, partition_bits_, apex_root(cs), comm_d_new);
        derive_challenges(cs, comm_r_new, partition);
    }

    /// One challenge.
    void step(S& cs, unsigned number) const {
        const SnapChallenge& challenge = snap_.challenges[number];
        const Tree data = shape_.data_tree(), replica = shape_.replica_tree();
        const NumSpan<S> bits = challenges_[number];

        const Num<S> factor = cs.poseidon(Poseidon::randomness, std::array{phi_, region(cs, bits)});
        const Num<S> old_leaf = cs.allocate(challenge.old_replica.node(replica, 0));
        const Num<S> data_leaf = cs.allocate(challenge.new_data.node(data, 0));
        const Num<S> new_leaf = add(cs, old_leaf, multiply(cs, data_leaf, factor));

        const auto old_path = allocate_path(cs, replica, challenge.old_replica, 0, replica.levels());
        open_at_bits(cs, replica, old_path, bits, old_leaf, old_root_);
        const auto new_path = allocate_path(cs, replica, challenge.new_replica, 0, replica.levels());
        open_at_bits(cs, replica, new_path, bits, new_leaf, new_root_);

        const Num<S> apex_leaf = select(cs, apex_leaves_, bits.subspan(layout_.path_bits, layout_.apex_bits));
        const auto below_apex = allocate_path(cs, data, challenge.new_data, 0, layout_.path_bits);
        open_at_bits(cs, data, below_apex, bits, data_leaf, apex_leaf);
    }

private:
    Num<S> apex_root(S& cs) const {
        Nums<S> row = apex_leaves_;
        for (std::size_t size = row.size() / 2; size > 0; size /= 2) {
            for (std::size_t i = 0; i < size; ++i)
                row[i] = hash_children(cs, shape_.data_tree(), NumSpan<S>(row).subspan(2 * i, 2));
        }
        return row[0];
    }

    /// The partitions' digests are numbered in one sequence. A challenge takes its low bits from one of them, and its
    /// top bits from the partition.
    void derive_challenges(S& cs, const Num<S>& comm_r_new, const Num<S>& partition) {
        const Element digests = Element::of(layout_.digests(shape_));
        for (unsigned i = 0; challenges_.size() < shape_.challenges; ++i) {
            const Num<S> number = allocate_sum(cs, digests * Sum<S>(partition) + Element::of(i) * Sum<S>(cs.one()),
                                               digests * partition.value + Element::of(i));
            const Nums<S> bits =
                decompose(cs, cs.poseidon(Poseidon::randomness, std::array{comm_r_new, number}), Fr::bits);
            for (unsigned j = 0; j < layout_.challenges_per_digest() && challenges_.size() < shape_.challenges; ++j) {
                const auto first = bits.begin() + j * layout_.random_bits();
                Nums<S>& challenge = challenges_.emplace_back(first, first + layout_.random_bits());
                challenge.insert(challenge.end(), partition_bits_.begin(), partition_bits_.end());
            }
        }
    }

    /// The challenge's top bits, as many as the one choice that is set asks for.
    Num<S> region(S& cs, NumSpan<S> challenge) const {
        Sum<S> sum;
        Element value{};
        for (std::size_t i = 0; i < choice_bits_.size(); ++i) {
            const Num<S> if_chosen =
                multiply(cs, pack_bits(cs, challenge.last(layout_.region_bit_choices[i])), choice_bits_[i]);
            sum = std::move(sum) + if_chosen;
            value = value + if_chosen.value;
        }
        return allocate_sum(cs, sum, value);
    }

    const Shape& shape_;
    SnapLayout layout_;
    const Snap& snap_;
    Nums<S> partition_bits_, choice_bits_, apex_leaves_;
    Num<S> phi_, old_root_, new_root_;
    std::vector<Nums<S>> challenges_;
};

}  // namespace millrace::filecoin

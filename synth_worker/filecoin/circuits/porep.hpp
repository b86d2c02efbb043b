#pragma once

#include "synth_worker/filecoin/circuits/merkle.hpp"

namespace millrace::filecoin {

/// PoRep: at each challenged node, every layer's label is the hash of its parents' labels, and the replica is the data
/// plus the last label. The verifier supplies the parents' indices, so the circuit knows nothing of the graph.
template <System S>
class PorepCircuit {
public:
    PorepCircuit(S& cs, const Shape& shape, const Porep& porep) : shape_(shape), porep_(porep) {
        replica_id_ = typename S::Words(cs).unpack(allocate_public(cs, porep.replica_id));
        comm_d_ = allocate_public(cs, porep.comm_d);
        const Num<S> comm_r = allocate_public(cs, porep.comm_r);
        comm_r_last_ = cs.allocate(porep.comm_r_last);
        comm_c_ = cs.allocate(porep.comm_c);
        enforce_comm_r(cs, comm_r, comm_c_, comm_r_last_);
    }

    /// One challenge.
    void step(S& cs, unsigned number) const {
        const PorepChallenge& challenge = porep_.challenges[number];
        const Num<S> data = cs.allocate(challenge.data.node(shape_.data_tree(), 0));
        open_at_input(cs, shape_.data_tree(), challenge.data, data, comm_d_);

        std::vector<Nums<S>> parents;
        for (const Column& parent : challenge.parents) {
            parents.push_back(allocate_each(cs, parent.labels));
            open_column(cs, parents.back(), parent.opening);
        }

        const Nums<S> node = allocate_bits(cs, Element::of(challenge.data.index), 64);
        pack_into_input<S>(cs, node);
        Nums<S> labels;
        for (unsigned layer = 1; layer <= shape_.layers; ++layer) labels.push_back(label(cs, layer, node, parents));

        open_at_input(cs, shape_.replica_tree(), challenge.replica, add(cs, labels.back(), data), comm_r_last_);
        open_column(cs, labels, challenge.own.opening);
    }

private:
    using Word = typename S::Word;

    void open_column(S& cs, NumSpan<S> labels, const Opening& opening) const {
        open_at_input(cs, shape_.replica_tree(), opening, cs.poseidon(poseidon_for(labels.size()), labels), comm_c_);
    }

    /// SHA-256 of the replica id, the layer and the node in 64 bytes, and then the parents over and over. The DRG's are
    /// from this layer, and the expander's from the one before, if there is one.
    Num<S> label(S& cs, unsigned layer, NumSpan<S> node, const std::vector<Nums<S>>& parents) const {
        std::vector<Words256<Word>> message(2 + hashed_parents);
        message[0] = replica_id_;
        message[1].fill(Word::constant(0));
        message[1][0] = Word::constant(layer);
        message[1][1] = Word::of_bits(node.subspan(32));
        message[1][2] = Word::of_bits(node.first(32));

        const unsigned distinct = layer == 1 ? drg_parents : all_parents;
        for (unsigned i = 0; i < distinct; ++i)
            message[2 + i] = typename S::Words(cs).unpack(parents[i][i < drg_parents ? layer - 1 : layer - 2]);
        for (unsigned i = distinct; i < hashed_parents; ++i) message[2 + i] = message[2 + i % distinct];
        return sha256_to_num<S>(cs, message);
    }

    const Shape& shape_;
    const Porep& porep_;
    Words256<Word> replica_id_;
    Num<S> comm_d_, comm_r_last_, comm_c_;
};

}  // namespace millrace::filecoin

#pragma once

#include "synth_worker/filecoin/circuits/merkle.hpp"

namespace millrace::filecoin {

/// WindowPoSt and WinningPoSt: the replica that each public comm_r commits to has a leaf at each challenged index.
template <System S>
class PostCircuit {
public:
    PostCircuit(S& /*cs*/, const Shape& shape, const Post& post) : shape_(shape), post_(post) {}

    /// One sector.
    void step(S& cs, unsigned number) const {
        const Tree tree = shape_.replica_tree();
        const auto [sector, openings] = post_step(shape_, post_, number);
        const Num<S> comm_r_last = cs.allocate(sector.comm_r_last);
        const Num<S> comm_c = cs.allocate(sector.comm_c);
        enforce_comm_r(cs, allocate_public(cs, sector.comm_r), comm_c, comm_r_last);
        for (const Opening& opening : openings)
            open_at_input(cs, tree, opening, cs.allocate(opening.node(tree, 0)), comm_r_last);
    }

private:
    const Shape& shape_;
    const Post& post_;
};

}  // namespace millrace::filecoin

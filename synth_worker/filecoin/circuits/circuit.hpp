#pragma once

#include "synth_worker/filecoin/circuits/porep.hpp"
#include "synth_worker/filecoin/circuits/post.hpp"
#include "synth_worker/filecoin/circuits/snap.hpp"

namespace millrace::filecoin {

/// A partition's circuit: a prologue, and then `Shape::steps()` steps of one size. A step uses its own variables and
/// the prologue's, so the steps can be made in any order, and on any thread.
template <System S>
class Circuit {
public:
    /// Makes the prologue. `partition` must outlive this.
    Circuit(S& cs, const Partition& partition) : kind_(begin(cs, partition)) {}

    void step(S& cs, unsigned number) const {
        std::visit([&](const auto& circuit) { circuit.step(cs, number); }, kind_);
    }

private:
    using AnyKind = std::variant<PostCircuit<S>, PorepCircuit<S>, SnapCircuit<S>>;

    static AnyKind begin(S& cs, const Partition& partition) {
        const Shape& shape = partition.type.shape;
        if (const auto* post = std::get_if<Post>(&partition.body)) return PostCircuit<S>(cs, shape, *post);
        if (const auto* porep = std::get_if<Porep>(&partition.body)) return PorepCircuit<S>(cs, shape, *porep);
        return SnapCircuit<S>(cs, shape, std::get<Snap>(partition.body), partition.index);
    }

    AnyKind kind_;
};

}  // namespace millrace::filecoin

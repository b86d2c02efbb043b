#pragma once

#include "common/filecoin/element.hpp"
#include "common/filecoin/proof_type.hpp"

namespace millrace::filecoin {

/// The 32 bytes that set one registered seal proof's graph and replica ids apart from another's.
Bytes32 porep_id(const ProofType& type);

/// Which nodes each label of a sealed sector depends on.
class StackedGraph {
public:
    explicit StackedGraph(const ProofType& type);

    /// The DRG parents, and then the expander's.
    [[nodiscard]] std::array<std::uint32_t, all_parents> parents(std::uint32_t node) const;

private:
    void sample_drg_parents(std::uint32_t node, std::uint32_t* parents) const;
    [[nodiscard]] std::uint64_t permute_edge(std::uint64_t edge) const;

    ProofType type_;
    Bytes32 drg_seed_;
    std::array<std::uint64_t, 4> feistel_keys_;
};

}  // namespace millrace::filecoin

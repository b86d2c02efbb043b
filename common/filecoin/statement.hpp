#pragma once

#include "common/filecoin/partition.hpp"

/// What the chain derives from a proof's public values. Nothing here looks at a path.
namespace millrace::filecoin {

/// The leaves that a sector must open. `place` counts the sectors before it in the whole proof.
std::vector<std::uint32_t> post_challenges(const ProofType& type, const Element& randomness, std::uint64_t sector_id,
                                           std::uint64_t place);

/// Reads only `replica_id`, `seed` and, for a synthetic PoRep, `comm_r`.
std::vector<std::uint32_t> porep_challenges(const ProofType& type, const Porep& porep, unsigned partition);

std::vector<std::uint32_t> snap_challenges(const Shape& shape, const Element& comm_r_new, unsigned partition);

/// The values that a proof of the partition is verified against, without the constant one.
std::vector<Element> public_inputs(const Partition& partition);

Element replica_id_of(const ProofType& type, std::uint64_t miner_id, std::uint64_t sector_number, const Bytes32& ticket,
                      const Element& comm_d);

/// What commits to a sector's column tree and to the root of its replica.
Element comm_r_of(const Element& comm_c, const Element& comm_r_last);

/// Each parent's label in every layer.
using ParentColumns = std::array<std::span<const Element>, all_parents>;

ParentColumns parent_columns(const PorepChallenge& challenge);

/// The parent labels that are hashed into a node's label in `layer`. Layers count from 1.
std::array<Element, hashed_parents> hashed_labels(unsigned layer, const ParentColumns& parents);
Element label_of(const Element& replica_id, unsigned layer, std::uint64_t node, const ParentColumns& parents);

/// What SnapDeals multiplies the new data by, in one region of the sector.
Element encoding_factor(const Element& comm_d_new, const Element& comm_r_old, std::uint64_t region);

/// The first public input of a SnapDeals partition: its index, and above that a bit for the choice of regions.
Element snap_selector(const Shape& shape, unsigned partition);

}  // namespace millrace::filecoin

#pragma once

#include "common/filecoin/partition.hpp"

/// Valid proofs for sectors that were never sealed. Only what the challenges touch is computed, and the rest is drawn
/// from a seed.
namespace millrace::filecoin {

inline constexpr std::uint64_t fabricated_miner = 1000;

struct Fabricated {
    std::vector<Partition> partitions;
    /// Only a PoRep has these.
    std::uint64_t sector_number = 0;
    Bytes32 ticket{};
};

/// A WindowPoSt gets `window_sectors`, or a full partition for 0. A synthetic PoRep's challenges depend on the whole
/// replica, so it is really sealed, and must be small.
Fabricated fabricate(const ProofType& type, std::uint64_t seed, unsigned window_sectors = 0);

}  // namespace millrace::filecoin

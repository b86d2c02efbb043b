#pragma once

#include <cstdint>

namespace millrace {

inline constexpr std::uint32_t ptau_version = 1;

/// `snarkjs powersoftau prepare phase2` adds sections 12 to 15, which commitments do not use.
enum class PtauSection : std::uint32_t {
    header = 1,
    tau_g1,
    tau_g2,
    alpha_tau_g1,
    beta_tau_g1,
    beta_g2,
    contributions
};

/// How many powers of tau a .ptau has in G1. Its other arrays have 2^power points.
constexpr std::uint64_t ptau_points(unsigned power) { return (std::uint64_t{2} << power) - 1; }

}  // namespace millrace

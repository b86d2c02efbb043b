#pragma once

#include <cstdint>
#include <optional>

#include "common/algebra/curve_id.hpp"
#include "common/os/output_file.hpp"

namespace millrace {

struct PtauSpec {
    /// The most that snarkjs takes.
    static constexpr unsigned max_power = 28;

    CurveId curve = CurveId::bn254;
    /// From 1 to `max_power`. There are 2^(power + 1) - 1 powers in G1.
    unsigned power = 1;
    /// Without one, the secrets come from the kernel.
    std::optional<std::uint64_t> seed;
    /// Leaves out the points that commitments and their check do not use, which are most of the work. snarkjs needs
    /// them.
    bool for_commitments_only = false;
};

/// Writes a .ptau with no contributions, without committing it. Whoever knows its tau can open a commitment to
/// anything. Shows progress on a terminal.
void write_insecure_ptau(const PtauSpec& spec, OutputFile& file);

}  // namespace millrace

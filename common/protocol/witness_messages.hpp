#pragma once

#include <variant>

#include "common/protocol/types.hpp"

/// Between a synthesis process and its witness process, on a Unix socket.
namespace millrace::protocol {

/// Carries a file for the `WitnessOutcome`, then the source, and then its data if it has any. Answered by
/// `WitnessAnswer`.
struct OpenSource {
    CircuitId circuit = 0;
    WitnessSource source;
    std::optional<std::uint64_t> checksum, data_checksum;
    std::string key_name;
    CurveId curve = CurveId::bn254;
    std::uint64_t wires = 0, publics = 0;
};

/// Not answered.
struct CloseSource {
    CircuitId circuit = 0;
};

/// Carries a file for the `WitnessOutcome`, the input, and an empty file for the .wtns. Answered by `WitnessAnswer`.
struct CalculateWitness {
    CircuitId circuit = 0;
    std::string input_name;
};

using WitnessRequest = std::variant<OpenSource, CloseSource, CalculateWitness>;

struct WitnessAnswer {
    /// Why there is no outcome.
    std::optional<Failure> failure;
    /// The memory that the source needs for one witness.
    std::uint64_t memory_bytes = 0;
};

/// Written by the child that ran the source. The witness process never reads it, since its later children get a copy of
/// its memory.
struct WitnessOutcome {
    std::optional<Failure> failure;
    std::string log;
};

}  // namespace millrace::protocol

#pragma once

#include <string>

#include "common/circuit/result.hpp"
#include "common/protocol/types.hpp"

/// How a job's result is written, for the commands, the library and the gateway alike.
namespace millrace::client {

Result typed_result(const protocol::JobResult& result);

enum class ProofForm : std::uint8_t {
    /// The form that the key's users expect.
    usual,
    /// Each partition's points, in Montgomery form.
    raw,
    /// bellperson's 192 bytes for each partition. Throws `Fault::input` for a curve that has no such form.
    compressed,
    /// snarkjs's proof.json. Several partitions give an array, as they do for `publics_json`.
    snarkjs_json,
    raw_publics,
    publics_json,
    /// What gnark's `WriteRawTo` writes, for each partition.
    gnark,
};

std::string render(const Proofs& result, ProofForm form);
/// A line for each polynomial: its commitment as 0x and hex digits, or an object of JSON if it has parts.
std::string render_lines(const Commitments& result);

}  // namespace millrace::client

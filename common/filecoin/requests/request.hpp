#pragma once

#include <cstddef>
#include <span>

#include "common/filecoin/element.hpp"
#include "common/filecoin/proof_type.hpp"
#include "common/protocol/types.hpp"

namespace millrace::filecoin {

/// Bytes from a user, and what messages call them.
struct Payload {
    std::string name;
    std::span<const std::byte> bytes;
};

/// What cuzk's SubmitProofRequest says beside its payloads.
struct Request {
    std::string name;
    ProofType type;
    /// False if `registered_proof` is null. `type` then has the newest rules, unless a C1 output names others.
    bool is_registered = true;
    std::optional<protocol::Priority> priority;
    /// Only for a PoRep. Without a miner, the replica id in the payload is trusted.
    std::optional<std::uint64_t> miner_id, sector_number;
    /// Only for a PoSt. The randomness is truncated to 254 bits, as on the chain.
    Element randomness{};
    std::uint32_t partition_index = 0;
    /// Only for SnapDeals.
    Element comm_r_old{}, comm_r_new{}, comm_d_new{};
};

/// cuzk's names, in the order of `Kind`.
inline constexpr std::array<std::string_view, 4> proof_kind_names{"POREP_SEAL_COMMIT", "SNAP_DEALS_UPDATE",
                                                                  "WINDOW_POST_PARTITION", "WINNING_POST"};

/// Sets the type from the chain's number. Unless `sector_bytes` is 0, it must agree. Faults are `Fault::input`.
void set_registered_type(Request& request, Kind kind, std::uint64_t registered_proof, std::uint64_t sector_bytes);

/// Reads a request from a JSON object, with enums by name and bytes in hex. Faults are `Fault::input`.
Request read_request(const Payload& file);

}  // namespace millrace::filecoin

#pragma once

#include "common/filecoin/partition.hpp"
#include "common/filecoin/requests/request.hpp"

/// The vanilla proofs that rust-fil-proofs serialises with bincode. A file may hold several, one after another. The
/// results have the shape's lengths and reduced values; any other payload is a `Fault::input`.
namespace millrace::filecoin {

/// Returns one entry for each sector.
std::vector<PostSector> read_post_payload(const Payload& payload, const Shape& shape);

/// Returns one entry for each partition, without the commitments, which are in the request.
std::vector<Snap> read_snap_payload(const Payload& payload, const Shape& shape);

}  // namespace millrace::filecoin

#pragma once

#include "bench/gpu/filecoin/periodic_key.hpp"
#include "common/filecoin/partition.hpp"

namespace millrace::bench {

/// The discrete logarithms of IC with which the right proofs of these partitions verify, and no others. So a cluster
/// checks its device's sums as it does with a true key. The sums are worked out in the scalar field, with no NTT or
/// MSM. Throws `Fault::input` if the circuit has too few inputs to fit that many partitions.
std::vector<PeriodicKey::Fr> fit_inputs(const PeriodicKey& key, std::span<const filecoin::Partition> partitions);

}  // namespace millrace::bench

#pragma once

#include "common/os/shared_memory.hpp"
#include "common/segment/partition_reader.hpp"
#include "gpu_worker/groth16/known_answer.hpp"

namespace millrace {

/// A key, a partition for it, and the sums that any back end must give for them.
template <class Curve>
class KnownProof {
public:
    KnownProof(unsigned log_size, QuotientBasis basis);

    [[nodiscard]] const ProvingKey<Curve>& key() const { return key_.key(); }
    [[nodiscard]] std::span<const std::byte> segment() const { return memory_.bytes(); }
    /// Runs the partition so many times at once.
    [[nodiscard]] bool is_given_by(ResidentKey<Curve>& resident, unsigned times = 1) const;

private:
    TransparentKey<Curve> key_;
    SharedMemory memory_;
    PartitionView partition_;
    Sums<Curve> known_;
};

extern template class KnownProof<Bn254>;
extern template class KnownProof<Bls12381>;

}  // namespace millrace

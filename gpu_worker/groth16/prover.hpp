#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "common/formats/blinding.hpp"
#include "common/segment/partition_reader.hpp"
#include "gpu_worker/backend/loaded_key.hpp"

namespace millrace {

/// Groth16 for one circuit on one back end.
class Prover : public LoadedKey {
public:
    /// Proves, then verifies. Calls `on_input_read` as soon as the segments will not be read again. Throws if the
    /// partition's sizes do not fit the key. A back end takes `depth()` such calls at once, from as many threads.
    virtual ProofOutcome prove(const PartitionView& partition, const Blinding& blinding,
                               const std::function<void()>& on_input_read) = 0;
};

/// Makes the key resident. Its file may be closed afterwards.
template <class Curve>
std::unique_ptr<Prover> make_prover(Backend& backend, const ProvingKey<Curve>& key);

}  // namespace millrace

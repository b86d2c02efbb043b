#pragma once

#include <memory>

#include "common/filecoin/poseidon/poseidon.hpp"

namespace millrace::filecoin {

/// Batches into SIMD lanes the hashes that a circuit asks for one at a time. It is told beforehand which preimages to
/// expect, in order. Any other is computed alone, so a wrong expectation costs only time.
class HashQueue {
public:
    explicit HashQueue(Poseidon hash) : hash_(hash) {}

    void expect(std::span<const Element> preimage) {
        expected_.insert(expected_.end(), preimage.begin(), preimage.end());
    }

    /// The result is valid until the next call.
    const PoseidonTrace& trace(std::span<const Element> preimage);

private:
    Poseidon hash_;
    std::vector<Element> expected_;
    std::size_t taken_ = 0;
    /// One trace for each lane, and a last one for a hash that was not expected.
    std::unique_ptr<PoseidonTrace[]> traces_;
};

}  // namespace millrace::filecoin

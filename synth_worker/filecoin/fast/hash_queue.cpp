#include "synth_worker/filecoin/fast/hash_queue.hpp"

#include <algorithm>

namespace millrace::filecoin {

const PoseidonTrace& HashQueue::trace(std::span<const Element> preimage) {
    const std::size_t lanes = poseidon_lanes(), arity = preimage.size(), left = expected_.size() / arity - taken_;
    if (!traces_) traces_ = std::make_unique_for_overwrite<PoseidonTrace[]>(lanes + 1);
    if (left == 0 || !std::equal(preimage.begin(), preimage.end(), &expected_[taken_ * arity])) {
        trace_poseidon(hash_, std::array{preimage.data()}, {&traces_[lanes], 1});
        return traces_[lanes];
    }
    if (taken_ % lanes == 0) {
        std::array<const Element*, max_poseidon_lanes> batch{};
        for (std::size_t i = 0; i < std::min(lanes, left); ++i) batch[i] = &expected_[(taken_ + i) * arity];
        trace_poseidon(hash_, std::span(batch).first(std::min(lanes, left)), {traces_.get(), lanes});
    }
    return traces_[taken_++ % lanes];
}

}  // namespace millrace::filecoin

#pragma once

#include "common/algebra/batch.hpp"
#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/lanes/kernels.hpp"
#include "gpu_worker/cpu/scalar_pair_adder.hpp"

namespace millrace {

/// Adds pairs in lanes, where there are any, and leaves doublings and cancellations to the scalar code.
template <class F>
class PairAdder {
public:
    void add(std::span<PointPair<F>> pairs, const lanes::PairKernels<F>* kernels = lanes::active_pair_kernels<F>()) {
        if (kernels == nullptr || pairs.size() < 2 * kernels->width) return scalar_.add(pairs);

        if (skipped_.size() < pairs.size()) skipped_.resize(pairs.size());
        void* const scratch = scratch_.reserve((pairs.size() / kernels->width + 1) * kernels->group_bytes);
        lanes::PairBatch<F> batch{pairs.data(), pairs.size(), scratch, skipped_.data()};
        kernels->prepare(batch);
        Fp inverses[lanes::max_width];
        batch_invert<Fp>(
            kernels->width, [&](std::size_t i) -> const Fp& { return batch.products[i]; },
            [&](std::size_t i) -> Fp& { return inverses[i]; });
        for (std::size_t i = 0; i < kernels->width; ++i) batch.products[i] = inverses[i] * kernels->scale;
        kernels->finish(batch);

        if (batch.skipped_count == 0) return;
        rest_.resize(batch.skipped_count);
        for (std::size_t i = 0; i < rest_.size(); ++i) rest_[i] = pairs[skipped_[i]];
        scalar_.add(rest_);
        for (std::size_t i = 0; i < rest_.size(); ++i) pairs[skipped_[i]] = rest_[i];
    }

private:
    using Fp = PrimeFieldOf<F>;

    ScalarPairAdder<F> scalar_;
    HostMemory scratch_;
    std::vector<std::uint32_t> skipped_;
    std::vector<PointPair<F>> rest_;
};

}  // namespace millrace

#pragma once

#include <memory>

#include "common/formats/proving_key.hpp"
#include "common/segment/partition_view.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"

namespace millrace {

/// Where one partition's quotient is computed. Its scalars' own memory holds vectors until they are known.
template <class Fr>
struct QuotientMemory {
    /// The part of the partition's table that H's scalars go to.
    ScalarTable scalars;
    /// Each has the domain's size.
    std::span<Fr> first, second;

    [[nodiscard]] std::span<Fr> scalars_as_vector(std::size_t index) const {
        return {reinterpret_cast<Fr*>(scalars.values.data()) + index * first.size(), first.size()};
    }
};

/// Turns a partition's rows into the scalars of H, in a key's basis.
template <class Fr>
class CpuQuotient {
public:
    virtual ~CpuQuotient() = default;

    /// Which of the scalars goes with a point of H.
    [[nodiscard]] virtual std::size_t scalar_of(std::size_t point) const { return point; }
    /// How many of the first scalars may be full-width, whatever the witness.
    [[nodiscard]] virtual std::size_t wide_scalars() const = 0;
    /// The block of the domain that starts at row `first`. Thread-safe.
    virtual void unpack(const PartitionView& partition, std::size_t first, const QuotientMemory<Fr>& memory) const = 0;
    /// Once every block has been unpacked.
    virtual void compute(const QuotientMemory<Fr>& memory) const = 0;
};

template <class Curve>
std::unique_ptr<CpuQuotient<typename Curve::Fr>> make_cpu_quotient(const ProvingKey<Curve>& key);

}  // namespace millrace

#pragma once

#include <optional>

#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/cuda/tuning.hpp"
#include "tests/cuda/known_partition.hpp"

namespace millrace::testing {

/// Sizes at which a few dozen scalars take several tables, chunks and levels of merging.
inline constexpr cuda::Tuning tiny_batch_tuning{.waves = 1,
                                                .min_slice = 3,
                                                .merge_slice = 3,
                                                .upload_points = 7,
                                                .short_table_points = 4,
                                                .batch_chunk_scalars = 50,
                                                .batch_limit = {.polynomials = 32, .scalars = 256}};

using Lengths = std::vector<std::uint32_t>;

/// Finite points, which repeat after `period`.
template <class Curve>
KzgSetup<Curve> make_test_setup(std::size_t points, std::size_t period = ~std::size_t{0});

/// A batch in one pinned segment, and the sums that `linear_combination` gives for it.
template <class Curve>
class KnownBatch {
public:
    /// A piece ends after this many of the batch's scalars, and so many words of noise follow it.
    struct Cut {
        std::size_t scalars, gap;
    };

    /// A scalar past the modulus counts as zero. `cuts` are in order, and inside the batch.
    KnownBatch(Backend& backend, const KzgSetup<Curve>& setup, const Lengths& lengths,
               const std::vector<Scalar>& scalars, const std::vector<Cut>& cuts = {});

    static std::vector<Scalar> draw(const Lengths& lengths, Values kind, Random& random) {
        const std::uint64_t count = BatchView{.lengths = lengths}.size().scalars;
        return plain_values(draw_values<typename Curve::Fr>(kind, count, random));
    }

    /// The numbers of the polynomials whose sums are wrong.
    [[nodiscard]] std::string wrong_sums(const BatchSums<Curve>& result) const;
    [[nodiscard]] std::string wrong_sums(ResidentSetup<Curve>& setup) const {
        return wrong_sums(setup.commit(view, [] {}));
    }

    PagedScalars segment;
    BatchView view;
    std::optional<Pinned> pinned;

private:
    std::vector<G1<Curve>> known_;
};

extern template class KnownBatch<Bn254>;
extern template class KnownBatch<Bls12381>;

}  // namespace millrace::testing

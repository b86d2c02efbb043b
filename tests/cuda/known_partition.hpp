#pragma once

#include "gpu_worker/groth16/known_answer.hpp"
#include "tests/support/heap_partition.hpp"
#include "tests/support/random.hpp"

namespace millrace::testing {

enum class Values : std::uint8_t {
    uniform,
    all_equal,
    zero,
    units,        ///< 0, 1 and -1.
    mostly_bits,  ///< Packed bytes of either sign, and a few wide values.
    any_length,   ///< Of either sign.
    extreme,      ///< Around r / 2 and powers of two, where signs and digits turn over.
};

inline constexpr Values every_kind_of_values[] = {Values::uniform, Values::all_equal,   Values::zero,
                                                  Values::units,   Values::mostly_bits, Values::any_length,
                                                  Values::extreme};

template <class Fr>
std::vector<Fr> draw_values(Values kind, std::size_t count, Random& random);

template <class Fr>
std::vector<Scalar> plain_values(const std::vector<Fr>& values) {
    std::vector<Scalar> plain;
    plain.reserve(values.size());
    for (const Fr& value : values) plain.push_back(value.to_int());
    return plain;
}

/// A partition for a transparent key, pinned while it lives, and the sums that it must give.
template <class Curve>
class KnownPartition {
public:
    using Fr = typename Curve::Fr;

    struct Vectors {
        std::vector<Fr> witness;
        /// c is empty in the packed form.
        std::array<std::vector<Fr>, 3> rows;
    };

    /// In the plain form c is drawn too, so that deriving it would give other sums.
    static Vectors draw(const TransparentKey<Curve>& key, std::size_t rows, Values kind, Random& random,
                        VectorForm form = VectorForm::packed);

    KnownPartition(Backend& backend, const TransparentKey<Curve>& key, Vectors vectors);
    KnownPartition(const KnownPartition&) = delete;
    KnownPartition& operator=(const KnownPartition&) = delete;
    ~KnownPartition();

    [[nodiscard]] const PartitionView& view() const { return partition_.view; }

    /// The names of the sums that are wrong.
    [[nodiscard]] std::string wrong_sums(const Sums<Curve>& sums, B1Sum b1 = B1Sum::compute) const;
    [[nodiscard]] std::string wrong_sums(ResidentKey<Curve>& key, B1Sum b1 = B1Sum::compute) const;

private:
    Backend& backend_;
    HeapPartition partition_;
    Sums<Curve> known_;
};

extern template class KnownPartition<Bn254>;
extern template class KnownPartition<Bls12381>;

}  // namespace millrace::testing

#include "tests/cuda/known_partition.hpp"

namespace millrace::testing {
namespace {

template <class Fr>
Fr draw_magnitude(Values kind, Random& random) {
    switch (kind) {
        case Values::zero:
            return Fr::zero();
        case Values::units:
            return Fr::from_u64(random() % 3 != 0);
        case Values::mostly_bits:
            return random() % 50 == 0 ? random_element<Fr>(random)
                                      : Fr::from_u64(random() % (random() % 4 == 0 ? 129 : 2));
        case Values::any_length:
            return Fr::from_int(random_element<Fr>(random).montgomery >> random() % 256);
        case Values::extreme: {
            const Fr centre =
                random() % 3 == 0 ? Fr::from_int(Fr::modulus() >> 1) : power(Fr::from_u64(2), random() % Fr::bits);
            return centre + Fr::from_u64(random() % 3) - Fr::one();
        }
        default:
            return random_element<Fr>(random);
    }
}

}  // namespace

template <class Fr>
std::vector<Fr> draw_values(Values kind, std::size_t count, Random& random) {
    std::vector<Fr> values(count, random_element<Fr>(random));
    if (kind == Values::all_equal) return values;
    for (Fr& value : values) {
        value = draw_magnitude<Fr>(kind, random);
        if (random() % 2 == 0) value = -value;
    }
    return values;
}

template <class Curve>
auto KnownPartition<Curve>::draw(const TransparentKey<Curve>& key, std::size_t rows, Values kind, Random& random,
                                 VectorForm form) -> Vectors {
    return {draw_values<Fr>(kind, key.key().wires, random),
            {draw_values<Fr>(kind, rows, random), draw_values<Fr>(kind, rows, random),
             draw_values<Fr>(kind, form == VectorForm::plain ? rows : 0, random)}};
}

template <class Curve>
KnownPartition<Curve>::KnownPartition(Backend& backend, const TransparentKey<Curve>& key, Vectors vectors)
    : backend_(backend),
      partition_(Fr::modulus(), plain_values(vectors.witness), plain_values(vectors.rows[0]),
                 plain_values(vectors.rows[1]), plain_values(vectors.rows[2])) {
    auto& rows = vectors.rows;
    for (std::size_t i = rows[2].size(); i < rows[0].size(); ++i) rows[2].push_back(rows[0][i] * rows[1][i]);
    known_ = key.sums(vectors.witness, rows);
    for (const auto segment : partition_.segments.readable()) backend.pin(segment);
}

template <class Curve>
KnownPartition<Curve>::~KnownPartition() {
    for (const auto segment : partition_.segments.readable()) backend_.unpin(segment);
}

template <class Curve>
std::string KnownPartition<Curve>::wrong_sums(const Sums<Curve>& sums, B1Sum b1) const {
    std::string wrong;
    if (sums.a != known_.a) wrong += " A";
    if (sums.b1 != (b1 == B1Sum::compute ? known_.b1 : G1<Curve>::infinity())) wrong += " B1";
    if (sums.b2 != known_.b2) wrong += " B2";
    if (sums.c != known_.c) wrong += " C";
    return wrong;
}

template <class Curve>
std::string KnownPartition<Curve>::wrong_sums(ResidentKey<Curve>& key, B1Sum b1) const {
    const auto computation = key.start(view(), b1);
    computation->await_input();
    return wrong_sums(computation->await_sums(), b1);
}

template std::vector<Bn254::Fr> draw_values(Values, std::size_t, Random&);
template std::vector<Bls12381::Fr> draw_values(Values, std::size_t, Random&);
template class KnownPartition<Bn254>;
template class KnownPartition<Bls12381>;

}  // namespace millrace::testing

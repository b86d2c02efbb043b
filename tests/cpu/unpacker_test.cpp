#include "gpu_worker/cpu/unpacker.hpp"

#include <gtest/gtest.h>

#include "common/algebra/curves.hpp"
#include "common/segment/layout.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace {
namespace {

TEST(Unpacker, AgreesWithFieldArithmeticOnEveryPairOfSmallValuesAndJustBeyond) {
    using Fr = Bn254::Fr;
    std::vector<Scalar> left, right;
    for (int x = -130; x <= 130; ++x) {
        for (int y = -130; y <= 130; ++y) {
            left.push_back(BlockBuilder::scalar_of(x, Fr::modulus()));
            right.push_back(BlockBuilder::scalar_of(y, Fr::modulus()));
        }
    }
    const testing::HeapPartition partition(Fr::modulus(), right, left, right);
    const std::size_t rows = layout::round_up(left.size(), block_elements) + block_elements;
    std::vector<Fr> a(rows, Fr::one()), b = a, c = a;
    std::vector<SignedScalar> scalars(rows);
    std::vector<std::uint8_t> lengths(rows);

    const Unpacker<Fr> unpacker;
    for (std::size_t first = 0; first < rows; first += block_elements) {
        const auto part = [&](std::vector<Fr>& vector) { return std::span(vector).subspan(first, block_elements); };
        unpacker.rows(partition.view, first, part(a), part(b), part(c));
        if (first < right.size()) unpacker.witness(partition.view, first, {scalars, lengths});
    }
    left.resize(rows);
    right.resize(rows);
    for (std::size_t i = 0; i < rows; ++i) {
        ASSERT_TRUE(a[i] == Fr{left[i]} && b[i] == Fr{right[i]} && c[i] == Fr{left[i]} * Fr{right[i]}) << i;
        const SignedScalar expected = SignedScalar::from(right[i], Fr::modulus());
        ASSERT_TRUE(scalars[i].word == expected.word) << i;
        ASSERT_EQ(lengths[i], std::max(expected.bit_length(), expected.is_negative() ? 2U : 0U)) << i;
    }
}

}  // namespace
}  // namespace millrace

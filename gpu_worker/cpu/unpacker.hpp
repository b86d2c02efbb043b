#pragma once

#include <array>

#include "common/segment/unpack.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"

namespace millrace {

/// Unpacks blocks straight into the forms that the NTTs and MSMs take. A byte's forms are looked up, so small values
/// cost neither arithmetic nor a branch on their sign.
template <class Fr>
class Unpacker {
public:
    Unpacker() {
        for (int value = -127; value <= 127; ++value) {
            const auto byte = static_cast<std::uint8_t>(value);
            plain_[byte] = BlockBuilder::scalar_of(value, Fr::modulus());
            over_r_[byte] = Fr{Fr{plain_[byte]}.to_int()};
            ScalarTable{signed_, bit_lengths_}.set(byte, plain_[byte], Fr::modulus());
        }
    }

    /// The block of the witness that starts at `first`, into the same places of the table.
    void witness(const PartitionView& partition, std::size_t first, const ScalarTable& table) const {
        const Block& block = partition[VectorId::witness].blocks[first / block_elements];
        BlockCursor cursor(partition, block);
        for (std::size_t i = 0; i < block.count; ++i) {
            if (const std::int8_t byte = cursor.byte(i); byte != wide_marker) {
                table.values[first + i] = signed_[static_cast<std::uint8_t>(byte)];
                table.bit_lengths[first + i] = bit_lengths_[static_cast<std::uint8_t>(byte)];
            } else {
                table.set(first + i, cursor.next_wide(), Fr::modulus());
            }
        }
    }

    /// One block's rows from `first` on, padded with zeros: a, b and c / R, as plain values in `Fr`s.
    void rows(const PartitionView& partition, std::size_t first, std::span<Fr> a, std::span<Fr> b,
              std::span<Fr> c) const {
        std::size_t given = 0;
        if (first < partition[VectorId::a].size) {
            const auto block_of = [&](VectorId id) -> const Block& {
                return partition[id].blocks[first / block_elements];
            };
            given = block_of(VectorId::a).count;
            BlockCursor left(partition, block_of(VectorId::a)), right(partition, block_of(VectorId::b));
            for (std::size_t i = 0; i < given; ++i) {
                const std::int8_t x = left.byte(i), y = right.byte(i);
                a[i] = Fr{x == wide_marker ? left.next_wide() : plain_[static_cast<std::uint8_t>(x)]};
                b[i] = Fr{y == wide_marker ? right.next_wide() : plain_[static_cast<std::uint8_t>(y)]};
                if (!partition.c_is_derived) continue;
                // With a marker among them, the product is in this range only if the other is zero.
                const int product = x * y;
                c[i] = product >= -127 && product <= 127 ? over_r_[static_cast<std::uint8_t>(product)] : a[i] * b[i];
            }
            if (!partition.c_is_derived) {
                unpack_block(partition, block_of(VectorId::c), Fr::modulus(),
                             {reinterpret_cast<Scalar*>(c.data()), given});
                for (Fr& value : c.first(given)) value = Fr{value.to_int()};
            }
        }
        for (const std::span<Fr> vector : {a, b, c}) std::fill(vector.begin() + given, vector.end(), Fr::zero());
    }

private:
    /// By a value's byte.
    std::array<Scalar, 256> plain_{};
    std::array<Fr, 256> over_r_{};
    std::array<SignedScalar, 256> signed_{};
    std::array<std::uint8_t, 256> bit_lengths_{};
};

}  // namespace millrace

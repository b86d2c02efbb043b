#include "gpu_worker/cpu/batch_scalars.hpp"

#include "common/parallel/parallel.hpp"

namespace millrace {
namespace {

PolynomialShape shape_of(std::uint64_t first, std::span<const std::uint8_t> bit_lengths) {
    while (!bit_lengths.empty() && bit_lengths.back() == 0) bit_lengths = bit_lengths.first(bit_lengths.size() - 1);
    PolynomialShape shape{.first = first, .length = static_cast<std::uint32_t>(bit_lengths.size())};
    std::uint64_t total_bits = 0;
    for (const unsigned bits : bit_lengths) {
        shape.terms += bits > 0 ? 1 : 0;
        shape.max_bits = std::max(shape.max_bits, bits);
        total_bits += bits;
    }
    if (shape.terms > 0) shape.mean_bits = (total_bits + shape.terms - 1) / shape.terms;
    return shape;
}

}  // namespace

std::vector<PolynomialShape> recode_batch(const BatchView& batch, const Scalar& modulus, const ScalarTable& scalars) {
    constexpr std::size_t grain = 1 << 14;
    std::size_t placed = 0;
    for (const std::span<const Scalar> piece : batch.pieces) {
        parallel_ranges(piece.size(), grain, [&](std::size_t begin, std::size_t end) {
            for (std::size_t i = begin; i < end; ++i) scalars.set(placed + i, piece[i], modulus);
        });
        placed += piece.size();
    }

    std::vector<PolynomialShape> shapes;
    shapes.reserve(batch.lengths.size());
    std::uint64_t first = 0;
    for (const std::uint32_t length : batch.lengths) {
        shapes.push_back(shape_of(first, scalars.bit_lengths.subspan(first, length)));
        first += length;
    }
    return shapes;
}

}  // namespace millrace

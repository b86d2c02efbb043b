#include "common/filecoin/graph.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "common/filecoin/hashes.hpp"

namespace millrace::filecoin {

using namespace std::string_view_literals;

Bytes32 porep_id(const ProofType& type) { return Element::of(type.number).bytes(); }

StackedGraph::StackedGraph(const ProofType& type)
    : type_(type),
      drg_seed_(sha256("Filecoin_DRSample"sv, porep_id(type))),
      feistel_keys_(std::bit_cast<decltype(feistel_keys_)>(sha256("Filecoin_Feistel"sv, porep_id(type)))) {}

std::array<std::uint32_t, all_parents> StackedGraph::parents(std::uint32_t node) const {
    std::array<std::uint32_t, all_parents> result{};
    if (node > 1) {
        // One parent is the node just before.
        result[type_.has_first_graph() ? drg_parents - 1 : 0] = node - 1;
        sample_drg_parents(node, &result[type_.has_first_graph() ? 0 : 1]);
    }
    for (unsigned i = 0; i < expander_parents; ++i) {
        const std::uint64_t edge = permute_edge(std::uint64_t{node} * expander_parents + i);
        // The first graph cuts the edge to 32 bits, which matters from 32 GiB up.
        result[drg_parents + i] = (type_.has_first_graph() ? edge & UINT32_MAX : edge) / expander_parents;
    }
    return result;
}

/// Bucket sampling, in a graph with `samples` nodes for each of ours: first a power of two, then a distance between its
/// half and itself.
void StackedGraph::sample_drg_parents(std::uint32_t node, std::uint32_t* parents) const {
    constexpr unsigned samples = drg_parents - 1, rounds = 8;
    Bytes32 key = drg_seed_;
    std::memcpy(&key[key.size() - sizeof(node)], &node, sizeof(node));
    const auto draws = std::bit_cast<std::array<std::uint64_t, 16>>(
        std::array{chacha_block(rounds, key, {}, 0), chacha_block(rounds, key, {}, 1)});

    const std::uint64_t position = std::uint64_t{node} * samples, buckets = std::bit_width(position - 1);
    for (unsigned i = 0; i < samples; ++i) {
        const std::uint64_t farthest = std::min(position, std::uint64_t{2} << draws[2 * i] % buckets);
        const std::uint64_t nearest = std::max<std::uint64_t>(2, farthest / 2);
        const std::uint64_t distance = nearest + draws[2 * i + 1] % (farthest - nearest + 1);
        parents[i] = (position - distance) / samples;
    }
}

/// A Feistel network of three rounds on an even number of bits, repeated until the result is an edge.
std::uint64_t StackedGraph::permute_edge(std::uint64_t edge) const {
    const std::uint64_t edges = type_.shape.nodes() * expander_parents;
    const unsigned half_bits = std::bit_width(edges) / 2;
    const std::uint64_t mask = (std::uint64_t{1} << half_bits) - 1;
    do {
        std::uint64_t left = edge >> half_bits, right = edge & mask;
        for (unsigned round = 0; round < 3; ++round) {
            std::array<std::uint8_t, 64> digest;
            blake2b(digest, bytes_of(std::array{__builtin_bswap64(right), __builtin_bswap64(feistel_keys_[round])}));
            const std::uint64_t mixed = __builtin_bswap64(std::bit_cast<std::array<std::uint64_t, 8>>(digest)[0]);
            left = std::exchange(right, left ^ (mixed & mask));
        }
        edge = left << half_bits | right;
    } while (edge >= edges);
    return edge;
}

}  // namespace millrace::filecoin

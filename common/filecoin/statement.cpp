#include "common/filecoin/statement.hpp"

#include "common/filecoin/graph.hpp"
#include "common/filecoin/hashes.hpp"
#include "common/filecoin/poseidon/poseidon.hpp"

namespace millrace::filecoin {
namespace {

/// Node 0 has no parents, and is never challenged.
std::uint32_t node_after_first(const Shape& shape, const Bytes32& random) {
    return Element::from_bytes(random).plain.divide(shape.nodes() - 1) + 1;
}

/// A ChaCha20 stream, keyed by the replica and one more value.
class SyntheticStream {
public:
    SyntheticStream(std::string_view purpose, const Element& replica_id, const Bytes32& other) {
        blake2b(key_, bytes_of(std::array{replica_id.bytes(), other}),
                "filecoin.io|PoRep|1|Synthetic|1|" + std::string(purpose));
    }

    /// The stream as an array of `Value`.
    template <class Value>
    [[nodiscard]] Value at(std::uint32_t index) const {
        constexpr unsigned per_block = 64 / sizeof(Value);
        constexpr std::array<std::uint8_t, 12> nonce{'s', 'y', 'n', 't', 'h', '-', 'p', 'o', 'r', 'e', 'p', 0};
        return std::bit_cast<std::array<Value, per_block>>(
            chacha_block(20, key_, nonce, index / per_block))[index % per_block];
    }

private:
    Bytes32 key_{};
};

void add_inputs(std::vector<Element>& inputs, const Partition& partition, const Post& post) {
    const Shape& shape = partition.type.shape;
    std::vector<std::uint32_t> leaves;
    for (unsigned step = 0; step < shape.sectors; ++step) {
        const PostSector& sector = post_step(shape, post, step).first;
        if (step < post.sectors.size()) {
            leaves = post_challenges(partition.type, post.randomness, sector.id,
                                     std::uint64_t{partition.index} * shape.sectors + step);
        }
        inputs.push_back(sector.comm_r);
        for (unsigned i = 0; i < shape.challenges; ++i)
            inputs.push_back(Element::of(leaves[shape.kind == Kind::winning ? step : i]));
    }
}

void add_inputs(std::vector<Element>& inputs, const Partition& partition, const Porep& porep) {
    const StackedGraph graph(partition.type);
    inputs = {porep.replica_id, porep.comm_d, porep.comm_r};
    for (const std::uint32_t node : porep_challenges(partition.type, porep, partition.index)) {
        inputs.push_back(Element::of(node));
        for (const std::uint32_t parent : graph.parents(node)) inputs.push_back(Element::of(parent));
        // Once for the labels, and once each for the paths in the replica and in the column tree.
        inputs.insert(inputs.end(), 3, Element::of(node));
    }
}

void add_inputs(std::vector<Element>& inputs, const Partition& partition, const Snap& snap) {
    inputs = {snap_selector(partition.type.shape, partition.index), snap.comm_r_old, snap.comm_d_new, snap.comm_r_new};
}

}  // namespace

std::vector<std::uint32_t> post_challenges(const ProofType& type, const Element& randomness, std::uint64_t sector_id,
                                           std::uint64_t place) {
    std::vector<std::uint32_t> leaves(type.shape.paths_per_sector());
    std::uint64_t number = type.counts_sectors() ? place * leaves.size() : 0;
    for (std::uint32_t& leaf : leaves)
        leaf = Element::from_bytes(sha256(randomness, sector_id, number++)).plain.limb[0] % type.shape.nodes();
    return leaves;
}

std::vector<std::uint32_t> porep_challenges(const ProofType& type, const Porep& porep, unsigned partition) {
    const Shape& shape = type.shape;
    std::vector<std::uint32_t> nodes(shape.challenges);
    std::uint32_t number = partition * shape.challenges;
    if (!type.is_synthetic()) {
        for (std::uint32_t& node : nodes)
            node = node_after_first(shape, sha256(porep.replica_id, porep.seed, number++));
        return nodes;
    }
    const SyntheticStream list("Generation", porep.replica_id, porep.comm_r.bytes());
    const SyntheticStream picks("Selection", porep.replica_id, porep.seed);
    const std::uint32_t listed = std::min<std::uint64_t>(shape.nodes(), 1U << 18);
    for (std::uint32_t& node : nodes)
        node = node_after_first(shape, list.at<Bytes32>(picks.at<std::uint32_t>(number++) % listed));
    return nodes;
}

std::vector<std::uint32_t> snap_challenges(const Shape& shape, const Element& comm_r_new, unsigned partition) {
    const SnapLayout layout(shape);
    std::vector<std::uint32_t> nodes;
    for (std::uint64_t number = partition * layout.digests(shape); nodes.size() < shape.challenges; ++number) {
        const Element digest = poseidon(Poseidon::randomness, std::array{comm_r_new, Element::of(number)});
        for (unsigned i = 0; i < layout.challenges_per_digest() && nodes.size() < shape.challenges; ++i) {
            nodes.push_back(partition << layout.random_bits() |
                            digest.plain.bits(i * layout.random_bits(), layout.random_bits()));
        }
    }
    return nodes;
}

std::vector<Element> public_inputs(const Partition& partition) {
    std::vector<Element> inputs;
    std::visit([&](const auto& body) { add_inputs(inputs, partition, body); }, partition.body);
    MILLRACE_CHECK(inputs.size() + 1 == partition.type.shape.inputs());
    return inputs;
}

Element replica_id_of(const ProofType& type, std::uint64_t miner_id, std::uint64_t sector_number, const Bytes32& ticket,
                      const Element& comm_d) {
    // The payload of the miner's address: its id in LEB128.
    Bytes32 prover_id{};
    for (std::size_t i = 0; miner_id != 0; ++i, miner_id >>= 7)
        prover_id[i] = (miner_id & 0x7f) | (miner_id > 0x7f ? 0x80 : 0);
    return Element::from_digest(sha256(prover_id, __builtin_bswap64(sector_number), ticket, comm_d, porep_id(type)));
}

Element comm_r_of(const Element& comm_c, const Element& comm_r_last) {
    return poseidon(Poseidon::pair, std::array{comm_c, comm_r_last});
}

ParentColumns parent_columns(const PorepChallenge& challenge) {
    ParentColumns columns;
    for (unsigned i = 0; i < all_parents; ++i) columns[i] = challenge.parents[i].labels;
    return columns;
}

std::array<Element, hashed_parents> hashed_labels(unsigned layer, const ParentColumns& parents) {
    std::array<Element, hashed_parents> labels;
    for (unsigned i = 0; i < hashed_parents; ++i) {
        const unsigned parent = i % (layer == 1 ? drg_parents : all_parents);
        labels[i] = parents[parent][parent < drg_parents ? layer - 1 : layer - 2];
    }
    return labels;
}

Element label_of(const Element& replica_id, unsigned layer, std::uint64_t node, const ParentColumns& parents) {
    constexpr std::array<std::uint8_t, 20> padding{};
    return Element::from_digest(
        sha256(replica_id, __builtin_bswap32(layer), __builtin_bswap64(node), padding, hashed_labels(layer, parents)));
}

Element encoding_factor(const Element& comm_d_new, const Element& comm_r_old, std::uint64_t region) {
    const Element phi = poseidon(Poseidon::randomness, std::array{comm_d_new, comm_r_old});
    return poseidon(Poseidon::randomness, std::array{phi, Element::of(region)});
}

Element snap_selector(const Shape& shape, unsigned partition) {
    const SnapLayout layout(shape);
    return Element::of(partition | std::uint64_t{1} << (layout.partition_bits + layout.choice));
}

}  // namespace millrace::filecoin

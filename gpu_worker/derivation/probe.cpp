#include "gpu_worker/derivation/probe.hpp"

#include "common/segment/layout.hpp"
#include "common/segment/partition_writer.hpp"

namespace millrace {
namespace {

/// From 1 to 127, and 1 for the constant wire.
std::int8_t probe_value(std::uint64_t index) {
    const std::uint64_t mixed = index * 0x9e3779b97f4a7c15;
    return static_cast<std::int8_t>(1 + ((mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9 >> 32) % 127);
}

PartitionShape probe_shape(std::uint64_t wires, std::uint64_t domain_size, const Matrices* matrices) {
    return {wires, matrices != nullptr ? matrices->rows() : domain_size, VectorForm::packed};
}

template <class Fr>
Scalar probe_line(const Matrices& matrices, std::uint64_t line) {
    Fr sum{};
    for (const Matrices::Entry& entry : matrices.line(line))
        sum += Fr{matrices.coefficients()[entry.coefficient].montgomery} *
               Fr{{static_cast<Limb>(probe_value(entry.wire))}};
    return sum.montgomery;
}

}  // namespace

std::uint64_t max_probe_bytes(std::uint64_t wires, std::uint64_t domain_size, const Matrices* matrices) {
    const PartitionShape shape = probe_shape(wires, domain_size, matrices);
    return min_segment_bytes + layout::total_blocks(shape) * (sizeof(layout::BlockHeader) + block_elements) +
           (matrices != nullptr ? 2 * shape.rows * sizeof(Scalar) : 0);
}

template <class Fr>
std::span<const std::byte> write_probe(std::span<std::byte> memory, std::uint64_t wires, std::uint64_t domain_size,
                                       const Matrices* matrices) {
    const PartitionShape shape = probe_shape(wires, domain_size, matrices);
    PartitionWriter writer(std::vector{memory}, {}, shape);
    for (const VectorId id : {VectorId::witness, VectorId::a, VectorId::b}) {
        const std::uint64_t size = layout::vector_size(shape, id), side = id == VectorId::b ? 1 : 0;
        for (std::uint64_t first = 0; first < size; first += block_elements) {
            BlockBuilder block(Fr::modulus());
            for (std::uint64_t i = first; i < std::min(size, first + block_elements); ++i) {
                if (id != VectorId::witness && matrices != nullptr) {
                    block.add(probe_line<Fr>(*matrices, 2 * i + side));
                } else {
                    block.add_integer(probe_value(id == VectorId::witness ? i : wires + 2 * i + side));
                }
            }
            writer.write(id, first / block_elements, block);
        }
    }
    return memory.first(writer.finish().bytes);
}

template std::span<const std::byte> write_probe<Bn254::Fr>(std::span<std::byte>, std::uint64_t, std::uint64_t,
                                                           const Matrices*);
template std::span<const std::byte> write_probe<Bls12381::Fr>(std::span<std::byte>, std::uint64_t, std::uint64_t,
                                                              const Matrices*);

ProofBytes prove_probe(LoadedKey& key, std::span<const std::byte> probe) {
    // With this blinding the proof also depends on delta, which tells apart the keys of one circuit.
    const Blinding blinding{Blinding::Kind::given, Scalar{0}, Scalar{1}};
    const ProofBytes proof =
        key.run({.segments = {&probe, 1}, .blinding = blinding, .on_input_read = [] {}, .is_typical = false}).proof;
    // Only A, B and C count. Deriving a key does not change any commitments that follow them.
    return with_curve(proof.curve, [&]<class Curve>(Curve) { return ProofBytes::of(proof.as<Curve>()); });
}

}  // namespace millrace

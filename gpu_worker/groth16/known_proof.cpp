#include "gpu_worker/groth16/known_proof.hpp"

#include "common/segment/partition_writer.hpp"

namespace millrace {
namespace {

/// A fixed mix of what witnesses hold: ones, full-width values, zeros, and small values of either sign.
template <class Fr>
std::vector<Fr> mixed_values(std::size_t count, Limb seed) {
    std::vector<Fr> values(count);
    Fr wide = Fr::from_u64(seed).inverse();
    for (std::size_t i = 0; i < count; ++i) {
        wide = wide.square() + Fr::one();
        const Fr kinds[] = {Fr::one(), wide, -Fr::one(), Fr::zero(), Fr::from_u64(i * i), -wide};
        values[i] = kinds[(i + seed) % std::size(kinds)];
    }
    return values;
}

template <class Fr>
void write_vector(PartitionWriter& writer, VectorId id, const std::vector<Fr>& values) {
    for (std::size_t first = 0; first < values.size(); first += block_elements) {
        BlockBuilder block(Fr::modulus());
        for (std::size_t i = first; i < std::min(values.size(), first + block_elements); ++i)
            block.add(values[i].to_int());
        writer.write(id, first / block_elements, block);
    }
}

PartitionShape shape_for(unsigned log_size) {
    const std::uint64_t rows = std::uint64_t{1} << log_size;
    return {rows + 3, rows, VectorForm::packed};
}

}  // namespace

template <class Curve>
KnownProof<Curve>::KnownProof(unsigned log_size, QuotientBasis basis)
    : key_(shape_for(log_size).wires, 1, log_size, 251, basis),
      memory_(SharedMemory::allocate("millrace-known-proof", worst_case_bytes(shape_for(log_size))),
              SharedMemory::Access::read_write) {
    using Fr = typename Curve::Fr;
    const PartitionShape shape = shape_for(log_size);
    const std::vector<Fr> witness = mixed_values<Fr>(shape.wires, 6);
    std::array<std::vector<Fr>, 3> abc = {mixed_values<Fr>(shape.rows, 7), mixed_values<Fr>(shape.rows, 11), {}};
    for (std::size_t i = 0; i < shape.rows; ++i) abc[2].push_back(abc[0][i] * abc[1][i]);

    PartitionWriter writer(std::vector{memory_.writable_bytes()}, {}, shape);
    write_vector(writer, VectorId::witness, witness);
    write_vector(writer, VectorId::a, abc[0]);
    write_vector(writer, VectorId::b, abc[1]);
    writer.finish();
    partition_ = read_partition(std::array{segment()}, {});
    known_ = key_.sums(witness, abc);
}

template <class Curve>
bool KnownProof<Curve>::is_given_by(ResidentKey<Curve>& resident, unsigned times) const {
    std::vector<std::unique_ptr<Computation<Curve>>> computations;
    while (computations.size() < times) computations.push_back(resident.start(partition_, B1Sum::compute));
    return std::all_of(computations.begin(), computations.end(), [this](const auto& computation) {
        computation->await_input();
        const Sums<Curve> got = computation->await_sums();
        return got.a == known_.a && got.b1 == known_.b1 && got.b2 == known_.b2 && got.c == known_.c;
    });
}

template class KnownProof<Bn254>;
template class KnownProof<Bls12381>;

}  // namespace millrace

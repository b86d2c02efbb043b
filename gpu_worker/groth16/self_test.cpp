#include "gpu_worker/groth16/self_test.hpp"

#include "common/base/error.hpp"
#include "common/os/shared_memory.hpp"
#include "common/segment/partition_reader.hpp"
#include "common/segment/partition_writer.hpp"
#include "gpu_worker/backend/pinned.hpp"
#include "gpu_worker/groth16/known_answer.hpp"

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

template <class Curve>
bool gives_known_answer(Backend& backend, QuotientBasis basis) {
    using Fr = typename Curve::Fr;
    const unsigned log_size = backend.self_test_log_size();
    const std::size_t rows = std::size_t{1} << log_size, wires = rows + 3;
    const TransparentKey<Curve> key(wires, 1, log_size, 251, basis);
    const std::vector<Fr> witness = mixed_values<Fr>(wires, 6);
    std::array<std::vector<Fr>, 3> abc = {mixed_values<Fr>(rows, 7), mixed_values<Fr>(rows, 11), {}};
    for (std::size_t i = 0; i < rows; ++i) abc[2].push_back(abc[0][i] * abc[1][i]);

    const PartitionShape shape{wires, rows, VectorForm::packed};
    const SharedMemory memory(SharedMemory::allocate("millrace-self-test", worst_case_bytes(shape)),
                              SharedMemory::Access::read_write);
    PartitionWriter writer(std::vector{memory.writable_bytes()}, {}, shape);
    write_vector(writer, VectorId::witness, witness);
    write_vector(writer, VectorId::a, abc[0]);
    write_vector(writer, VectorId::b, abc[1]);
    writer.finish();
    const std::span<const std::byte> segments[] = {memory.bytes()};
    const PartitionView partition = read_partition(segments, {});

    const Pinned pinned(backend, segments[0]);
    const auto resident = backend.load(key.key());
    const auto computation = resident->start(partition, B1Sum::compute);
    computation->await_input();
    const Sums<Curve> got = computation->await_sums(), known = key.sums(witness, abc);
    return got.a == known.a && got.b1 == known.b1 && got.b2 == known.b2 && got.c == known.c;
}

}  // namespace

void self_test(Backend& backend, CurveId curve) {
    const auto is_right = [&](QuotientBasis basis) {
        return with_curve(curve, [&]<class Curve>(Curve) { return gives_known_answer<Curve>(backend, basis); });
    };
    // A .params has a kernel of its own on a GPU. On the CPU it has none.
    const bool with_params = curve == CurveId::bls12_381 && backend.device() != "cpu";
    if (!is_right(QuotientBasis::coset_values) || (with_params && !is_right(QuotientBasis::coefficients))) {
        fail(Fault::device, "{} got a known {} proof wrong", backend.description(), curve_name(curve));
    }
}

}  // namespace millrace

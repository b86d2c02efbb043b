// Witnesses and constraints, and the matrices and segments that are made from them.
#include "common/formats/primes.hpp"
#include "common/formats/snarkjs/r1cs.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "synth_worker/synthesis/diagnosis.hpp"
#include "synth_worker/synthesis/synthesiser.hpp"
#include "tests/fuzz/target.hpp"
#include "tests/support/heap_partition.hpp"

namespace millrace::fuzz {
namespace {

constexpr std::size_t max_case_bytes = 8192;
constexpr SegmentTag seed_tag{.epoch = 7, .partition = 8, .attempt = 9};

void read_wtns_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const Witness witness = read_witness(file);
    touch(witness.values.bytes());
    expect(witness.values[0] == Scalar{1}, "wire 0 is 1");
}

void read_r1cs_input(std::string_view input) {
    const MappedFile file = file_of(input);
    const R1csHeader header = read_r1cs_header(file);
    const Scalar modulus = scalar_modulus(header.curve);
    std::uint64_t count = 0;
    for_each_constraint(file, [&](std::uint64_t index, const Constraint& constraint) {
        expect(index == count++, "constraints come in order");
        for (const auto* terms : {&constraint.a, &constraint.b, &constraint.c}) {
            for (const Term& term : *terms) {
                expect(term.wire < header.wires && term.coefficient < modulus, "terms are in range");
            }
        }
    });
    expect(count == header.constraints, "the header counts the constraints");
}

/// The witness, a and b, as they come out of the segments.
std::vector<std::vector<Scalar>> synthesised(const Matrices& matrices, const MappedFile& witness, VectorForm form) {
    const KeyHeader& key = matrices.key();
    read_witness(witness, key, "the key");  // Bounds the wires before memory is taken for them.
    const PartitionShape shape{key.wires, matrices.rows(), form};
    testing::HeapSegments segments(shape, worst_case_bytes(shape));
    Synthesiser().synthesise(matrices, witness, form, segments.writable(), seed_tag);
    std::vector<std::vector<Scalar>> vectors;
    expect_of_copy(
        [&] {
            const PartitionView view = read_partition(segments.readable(), seed_tag);
            for (const VectorId id : {VectorId::witness, VectorId::a, VectorId::b}) {
                vectors.push_back(testing::unpack_vector(view, id, scalar_modulus(key.curve)));
            }
            return vectors[0].size() == shape.wires && vectors[1].size() == shape.rows;
        },
        "a partition is read as it was written");
    return vectors;
}

void prepare_and_synthesise(std::string_view input) {
    const auto parts = split(input, 3);
    const MappedFile key = file_of(parts[0]), witness = file_of(parts[1]), r1cs = file_of(parts[2]);
    const KeyHeader header = read_key_header(key);
    const Matrices matrices(header.format == KeyFormat::zkey ? build_matrices(key)
                                                             : build_matrices(r1cs, header, "the key").matrices);
    expect(synthesised(matrices, witness, VectorForm::packed) == synthesised(matrices, witness, VectorForm::plain),
           "both forms hold the same vectors");
    check_witness_satisfies(r1cs, witness, key);
    check_key_points(key);
}

Seeds whole_cases() {
    Seeds seeds = files_together({"circuit.zkey", "witness.wtns", "circuit.r1cs"}, max_case_bytes);
    const Seeds more = files_together({"circuit.params", "witness.wtns", "circuit.r1cs"}, max_case_bytes);
    seeds.insert(seeds.end(), more.begin(), more.end());
    return seeds;
}

Seeds matrix_seeds() {
    Seeds seeds = files_together({"circuit.zkey", "witness.wtns"}, max_case_bytes);
    for (std::string& seed : seeds) {
        const auto parts = split(seed, 2);
        seed = joined({bytes_in(build_matrices(file_of(parts[0]))), std::string(parts[1])});
    }
    return seeds;
}

void read_matrices_input(std::string_view input) {
    const auto parts = split(input, 2);
    synthesised(Matrices(descriptor_of(parts[0])), file_of(parts[1]), VectorForm::packed);
}

Seeds segment_seeds() {
    const Scalar modulus = scalar_modulus(CurveId::bn254);
    std::vector<Scalar> two_blocks(block_elements + 3, Scalar{1});
    const std::vector<Scalar> mixed{Scalar{1}, Scalar{1000}, modulus - Scalar{1}, Scalar{}};
    Seeds seeds;
    for (const auto& partition : {testing::HeapPartition(modulus, mixed, mixed, mixed),
                                  testing::HeapPartition(modulus, mixed, mixed, mixed, mixed),
                                  testing::HeapPartition(modulus, two_blocks, mixed, mixed)}) {
        const std::span<const std::byte> used = partition.view.segments.front();
        const std::string segment(reinterpret_cast<const char*>(used.data()), used.size());
        seeds.insert(seeds.end(), {segment, joined({segment, segment})});
    }
    return seeds;
}

void read_segments_input(std::string_view input) {
    // Copies, since segments are aligned and apart.
    std::vector<std::vector<char>> memory;
    std::vector<std::span<const std::byte>> segments;
    for (const std::string_view part : split(input, 2)) {
        segments.push_back(std::as_bytes(std::span(memory.emplace_back(part.begin(), part.end()))));
    }
    const PartitionView view = read_partition(segments, seed_tag);
    expect(view[VectorId::a].size == view[VectorId::b].size, "a and b have one size");
    for (const VectorId id : {VectorId::witness, VectorId::a, VectorId::b, VectorId::c}) {
        for (const Block& block : view[id].blocks)
            expect(block.count > 0 && block.offset % 32 == 0, "blocks are whole");
        testing::unpack_vector(view, id, scalar_modulus(CurveId::bn254));
    }
}

std::vector<Parser> circuit_parsers() {
    return {{"wtns", [] { return files_ending(".wtns", 1024); }, read_wtns_input},
            {"r1cs", [] { return files_ending(".r1cs", 4096); }, read_r1cs_input},
            {"synthesis", whole_cases, prepare_and_synthesise},
            {"matrices", matrix_seeds, read_matrices_input},
            {"segments", segment_seeds, read_segments_input}};
}

const bool circuits_added = add_target("circuits", circuit_parsers);

}  // namespace
}  // namespace millrace::fuzz

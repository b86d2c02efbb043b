#include "client/library/committed_witness.hpp"

#include <cstring>

#include "common/base/error.hpp"
#include "common/circuit/witness_layout.hpp"
#include "common/parallel/parallel.hpp"

namespace millrace::library {
namespace {

/// The wire of each value from `WitnessLayout::committed` on.
std::vector<std::uint32_t> repeated_wires(const Groth16Shape& shape, std::span<const std::uint64_t> apart) {
    std::vector<bool> is_apart(shape.wires);
    for (const std::uint64_t wire : apart) {
        if (wire <= shape.publics || wire >= shape.wires || is_apart[wire])
            fail(Fault::input, "`apart` names the wire {}, which is not a private one, or names it twice", wire);
        is_apart[wire] = true;
    }
    std::vector<std::uint32_t> sources(apart.begin(), apart.end() - shape.commitments);
    for (std::uint64_t wire = shape.publics + 1; wire < shape.wires; ++wire) {
        if (!is_apart[wire]) sources.push_back(wire);
    }
    return sources;
}

}  // namespace

void write_committed_witness(PartitionFiller& filler, const Groth16Shape& shape, UnalignedSpan<Scalar> wires,
                             std::span<const std::uint64_t> apart, Limb hash,
                             std::span<const millrace_commitment> commitments) {
    if (shape.commitments == 0) fail(Fault::input, "the circuit has no commitments. Call millrace_write");
    if (wires.size() != shape.wires || apart.size() != shape.committed + shape.commitments) {
        fail(Fault::input,
             "the key has {} wires, of which {} belong to commitments, but the call has {} and {}. Is it this "
             "circuit's?",
             shape.wires, shape.committed + shape.commitments, wires.size(), apart.size());
    }
    const std::vector<std::uint32_t> sources = repeated_wires(shape, apart);
    const WitnessLayout layout(shape);
    const auto write = [&](std::uint64_t first, std::span<const std::byte> values) {
        filler.write(VectorId::witness, first, values.data(), values.size() / sizeof(Scalar));
    };
    write(0, wires.bytes());

    std::vector head{filler.reader().in_callers_form({hash})};
    for (const millrace_commitment& commitment : commitments) {
        for (std::size_t at = 0; at < sizeof(commitment); at += WitnessLayout::bytes_per_value) {
            Scalar piece{};
            std::memcpy(&piece, commitment.opaque + at, WitnessLayout::bytes_per_value);
            head.push_back(filler.reader().in_callers_form(piece));
        }
    }
    write(layout.hash, std::as_bytes(std::span(head)));

    parallel_ranges(layout.size, block_elements, [&](std::size_t begin, std::size_t end) {
        begin = std::max(begin, layout.committed);
        if (begin >= end) return;
        std::vector<Scalar> values(end - begin);
        for (std::size_t i = begin; i < end; ++i) values[i - begin] = wires[sources[i - layout.committed]];
        write(begin, std::as_bytes(std::span(values)));
    });
}

}  // namespace millrace::library

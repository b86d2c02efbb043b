#include "synth_worker/filecoin/native_circuit.hpp"

#include "common/base/units.hpp"
#include "common/filecoin/partition_file.hpp"
#include "common/filecoin/vanilla.hpp"
#include "common/formats/bellman/densities.hpp"
#include "common/parallel/parallel.hpp"
#include "synth_worker/filecoin/plain/description.hpp"

namespace millrace::filecoin {

Descriptor NativeCircuit::densities_for(const MappedFile& key) const {
    const KeyHeader header = read_key_header(key);
    const PartitionShape vectors = synthesiser_.vectors();
    if (header.wires != vectors.wires || header.domain_size != std::bit_ceil(vectors.rows)) {
        fail(Fault::input, "{} is not a key for {}: it has {} wires and a domain of {}, and that circuit has {} and {}",
             key.name(), shape_.id(), header.wires, header.domain_size, vectors.wires, std::bit_ceil(vectors.rows));
    }
    Descriptor densities = densities_of(shape_);
    check_densities(MappedFile(densities.duplicate(), "Filecoin's circuit " + shape_.id()), header, key.name());
    return densities;
}

/// The partition, its file, and each thread's buffers.
std::uint64_t NativeCircuit::working_bytes() const {
    const Partition blank = Partition::blank(shape_);
    std::uint64_t step_bytes = 0;
    for_each_opening(blank, 0, [&](const Tree&, const Opening& opening) {
        step_bytes += sizeof(opening) + std::span(opening.children).size_bytes();
    });
    return 2 * shape_.steps() * step_bytes + 2 * mebibyte * thread_count();
}

SegmentUsage NativeCircuit::synthesise(const MappedFile& file, Synthesiser::Threads threads, WritableSegments segments,
                                       const SegmentTag& tag) const {
    Partition partition = read_partition_file(file, shape_);
    if (const auto usage = synthesiser_.synthesise(partition, threads, std::move(segments), tag)) return *usage;
    // Millrace's own clients have verified it already, and so have refused such a partition.
    verify_vanilla(partition, {&file.name(), 1});
    fail(Fault::system, "{} is a valid vanilla proof, but did not satisfy its circuit. Is this host's memory sound?",
         file.name());
}

}  // namespace millrace::filecoin

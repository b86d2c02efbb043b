#include "synth_worker/filecoin_task.hpp"

#include <unistd.h>

#include <boost/json.hpp>
#include <chrono>
#include <ctime>
#include <deque>

#include "common/filecoin/partition_file.hpp"
#include "common/formats/snarkjs/wtns.hpp"
#include "common/os/host_memory.hpp"
#include "common/segment/partition_reader.hpp"
#include "common/segment/unpack.hpp"
#include "synth_worker/filecoin/native_circuit.hpp"
#include "synth_worker/filecoin/plain/description.hpp"
#include "synth_worker/segment.hpp"

namespace millrace::synth_worker {
namespace {

/// Those in which a or b is not zero, and which so keep a scalar in a derived key.
std::uint64_t count_nonzero_rows(const PartitionView& partition) {
    std::uint64_t count = 0;
    for (std::size_t index = 0; index < partition[VectorId::a].blocks.size(); ++index) {
        const Block& block = partition[VectorId::a].blocks[index];
        BlockCursor a(partition, block), b(partition, partition[VectorId::b].blocks[index]);
        for (std::size_t i = 0; i < block.count; ++i) {
            const auto is_zero = [i](BlockCursor& cursor) {
                return cursor.byte(i) == wide_marker ? cursor.next_wide().is_zero() : cursor.byte(i) == 0;
            };
            const bool a_is_zero = is_zero(a), b_is_zero = is_zero(b);
            count += a_is_zero && b_is_zero ? 0 : 1;
        }
    }
    return count;
}

using filecoin::NativeCircuit;
using filecoin::Shape;

void export_r1cs(const Shape& shape, std::uint64_t wires, const Appender& file) {
    write_r1cs(file, CurveId::bls12_381, wires, shape.inputs() - 1,
               [&](const ConstraintSink& sink) { describe(filecoin::Partition::blank(shape), {.on_row = sink}); });
}

void export_witness(const filecoin::Partition& partition, std::uint64_t wires, const Appender& file) {
    write_witness(file, CurveId::bls12_381, wires, [&](const WitnessSink& sink) {
        describe(partition, {.on_value = [&](const filecoin::Element& value) { sink({&value.plain, 1}); }});
    });
}

/// Synthesises as a cluster's process does: from the partition's file, into segments that the first run allocates.
boost::json::object time_syntheses(const Shape& shape, const MappedFile& file, const protocol::Launch& launch) {
    using Threads = filecoin::Synthesiser::Threads;
    const auto core_seconds = [] { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; };
    const double started = core_seconds();
    const NativeCircuit circuit(shape);
    const std::uint64_t leased = circuit.synthesiser().segments(launch.segment_bytes);
    std::deque<Segment> segments;
    const WritableSegments lease{
        leased, [&](std::size_t index) {
            if (index == segments.size())
                segments.push_back({SharedMemory::create_segment(launch.segment_bytes, -1, false)});
            return segments[index].writable_bytes();
        }};
    const SegmentUsage usage = circuit.synthesise(file, Threads::one, lease, {});
    const double first_core_seconds = core_seconds() - started;

    boost::json::array on_one_thread, urgent;
    for (unsigned run = 0; run < launch.timed_runs; ++run) {
        const double before = core_seconds();
        static_cast<void>(circuit.synthesise(file, Threads::one, lease, {}));
        on_one_thread.push_back(core_seconds() - before);
        const auto start = std::chrono::steady_clock::now();
        static_cast<void>(circuit.synthesise(file, Threads::all, lease, {}));
        urgent.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
    }
    std::vector<std::span<const std::byte>> written;
    while (written.size() < usage.segments) written.emplace_back(segments[written.size()].writable_bytes());
    const PartitionShape vectors = circuit.synthesiser().vectors();
    return {{"rows", vectors.rows - shape.inputs()},
            {"wires", vectors.wires},
            {"nonzero_rows", count_nonzero_rows(read_partition(written, {}))},
            {"bytes", usage.bytes},
            {"leased_bytes", leased * launch.segment_bytes},
            {"peak_bytes", peak_resident_bytes()},
            {"first_core_seconds", first_core_seconds},
            {"runs_core_seconds", on_one_thread},
            {"runs_urgent_seconds", urgent}};
}

}  // namespace

int run_filecoin_task(const protocol::Launch& launch) {
    using namespace protocol;
    const Shape shape = Shape::parse(launch.filecoin);
    const auto map_input = [&] { return MappedFile(Descriptor(input_descriptor), "the partition"); };
    if (launch.timed_runs > 0) {
        Appender{Descriptor(STDOUT_FILENO), "the figures"}.write(serialize(time_syntheses(shape, map_input(), launch)));
        return 0;
    }
    const std::uint64_t wires = filecoin::Synthesiser(shape).vectors().wires;
    if (!launch.wtns_name.empty())
        export_witness(read_partition_file(map_input(), shape), wires,
                       {Descriptor(witness_descriptor), launch.wtns_name});
    if (!launch.r1cs_name.empty()) export_r1cs(shape, wires, {Descriptor(r1cs_descriptor), launch.r1cs_name});
    return 0;
}

}  // namespace millrace::synth_worker

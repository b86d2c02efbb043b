#include "synth_worker/filecoin/fast/synthesiser.hpp"

#include <atomic>

#include "common/parallel/parallel.hpp"
#include "synth_worker/filecoin/circuits/circuit.hpp"
#include "synth_worker/filecoin/fast/words.hpp"

namespace millrace::filecoin {
namespace {

/// Announces the hashes of a step's trees and columns, in the order in which the circuit will ask for them.
void expect_hashes(FastSystem& cs, const Partition& partition, unsigned step) {
    const Shape& shape = partition.type.shape;
    const auto expect_path = [&](const Tree& tree, const Opening& opening) {
        for (unsigned level = 0; level < tree.levels() && !tree.uses_sha256; ++level)
            cs.expect_hash(opening.level(tree, level));
    };
    if (const auto* porep = std::get_if<Porep>(&partition.body)) {
        const auto expect_column = [&](const Column& column) {
            cs.expect_hash(column.labels);
            expect_path(shape.replica_tree(), column.opening);
        };
        const PorepChallenge& challenge = porep->challenges[step];
        for (const Column& parent : challenge.parents) expect_column(parent);
        expect_path(shape.replica_tree(), challenge.replica);
        return expect_column(challenge.own);
    }
    if (const auto* post = std::get_if<Post>(&partition.body)) {
        const PostSector& sector = post_step(shape, *post, step).first;
        cs.expect_hash(std::array{sector.comm_c, sector.comm_r_last});
    }
    for_each_opening(partition, step, expect_path);
}

/// A run is one thread's piece of work. It has enough hashes to fill the lanes, and few enough to share out evenly.
unsigned steps_in_a_run(const Shape& shape) {
    return shape.is_post() ? max_poseidon_lanes : shape.kind == Kind::snap ? 2 : 1;
}

/// The witness begins with the inputs. The rows end with one for each, whose a is the input and whose b is zero.
void write_inputs(std::span<const Element> inputs, std::uint64_t circuit_rows, BlockJoiner& joiner) {
    for (const VectorId vector : {VectorId::witness, VectorId::a, VectorId::b}) {
        VectorStream stream(&joiner, vector, vector == VectorId::witness ? 0 : circuit_rows);
        stream.add_byte(vector == VectorId::b ? 0 : 1);
        for (const Element& input : inputs) {
            stream.make_room();
            stream.add(vector == VectorId::b ? Element{} : input);
        }
        stream.finish();
    }
}

}  // namespace

Synthesiser::Synthesiser(const Shape& shape) : shape_(shape) {
    const Partition blank = Partition::blank(shape);
    const std::vector<Element> inputs(shape.inputs() - 1);
    FastSystem first(inputs, {}, nullptr), rest(inputs, {}, nullptr);
    Circuit(first, blank).step(rest, 0);
    prologue_ = first.position();
    step_ = rest.position();
    most_wide_values_ = 2 * inputs.size() + first.most_wide_values() + shape.steps() * rest.most_wide_values();
}

PartitionShape Synthesiser::vectors() const {
    const Extent whole = prologue_ + shape_.steps() * step_;
    return {shape_.inputs() + whole.private_wires, whole.rows + shape_.inputs(), VectorForm::packed};
}

std::uint64_t Synthesiser::segments(std::uint64_t segment_bytes) const {
    return packed_segments(vectors(), most_wide_values_, segment_bytes);
}

std::optional<SegmentUsage> Synthesiser::synthesise(const Partition& partition, Threads threads,
                                                    WritableSegments segments, const SegmentTag& tag) const {
    MILLRACE_CHECK(partition.type.shape == shape_);
    const std::vector<Element> inputs = public_inputs(partition);
    PartitionWriter writer(std::move(segments), tag, vectors());
    BlockJoiner joiner(writer, vectors());
    write_inputs(inputs, vectors().rows - shape_.inputs(), joiner);

    std::atomic<bool> holds = true;
    const auto finish = [&](FastSystem& cs, unsigned steps) {
        MILLRACE_CHECK(cs.position() == prologue_ + steps * step_);
        cs.finish();
        if (!cs.holds()) holds = false;
    };
    FastSystem first(inputs, {}, &joiner);
    const Circuit circuit(first, partition);
    finish(first, 0);

    const auto make_run = [&](unsigned begin, unsigned end) {
        if (!holds) return;
        FastSystem cs(inputs, prologue_ + begin * step_, &joiner);
        for (unsigned step = begin; step < end; ++step) expect_hashes(cs, partition, step);
        for (unsigned step = begin; step < end; ++step) circuit.step(cs, step);
        finish(cs, end);
    };
    const unsigned steps = shape_.steps(), grain = steps_in_a_run(shape_);
    if (threads == Threads::all) {
        parallel_ranges(steps, grain, make_run);
    } else {
        for (unsigned begin = 0; begin < steps; begin += grain) make_run(begin, std::min(steps, begin + grain));
    }
    return holds ? std::optional(writer.finish()) : std::nullopt;
}

}  // namespace millrace::filecoin

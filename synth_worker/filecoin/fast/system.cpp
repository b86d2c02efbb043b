#include "synth_worker/filecoin/fast/system.hpp"

namespace millrace::filecoin {

FastSystem::FastSystem(std::span<const Element> inputs, const Extent& start, BlockJoiner* joiner)
    : inputs_(inputs),
      used_inputs_(start.inputs),
      witness_(joiner, VectorId::witness, 1 + inputs.size() + start.private_wires),
      a_(joiner, VectorId::a, start.rows),
      b_(joiner, VectorId::b, start.rows),
      queues_{HashQueue(Poseidon::pair), HashQueue(Poseidon::octet), HashQueue(Poseidon::column),
              HashQueue(Poseidon::randomness)} {}

/// The rows are those of plain/poseidon_rows.cpp.
FastSystem::Num FastSystem::poseidon(Poseidon hash, std::span<const Num> preimage) {
    static_assert(4 * max_sboxes + 1 <= VectorStream::room_wide_values);
    std::array<Element, arity_of(Poseidon::column)> values;
    MILLRACE_CHECK(preimage.size() == arity_of(hash));
    for (std::size_t i = 0; i < preimage.size(); ++i) values[i] = preimage[i].value;
    const PoseidonTrace& trace = queue_of(hash).trace(std::span(values).first(preimage.size()));

    make_room();
    const auto allocate_equal = [this](const Element& value) {
        witness_.add_wide(value);
        a_.add_wide(value);
        b_.add_byte(1);
    };
    const auto multiply = [this](const Element& left, const Element& right, const Element& result) {
        witness_.add_wide(result);
        a_.add_wide(left);
        b_.add_wide(right);
    };
    for (std::size_t i = 0, count = definition_of(hash).sboxes.size(); i < count; ++i) {
        const auto& [input, square, fourth_power, output] = trace.sboxes[i];
        if (i >= preimage.size()) allocate_equal(input);
        multiply(input, input, square);
        multiply(square, square, fourth_power);
        multiply(input, fourth_power, output);
    }
    allocate_equal(trace.digest);
    return {trace.digest};
}

void FastSystem::finish() {
    for (VectorStream* stream : {&witness_, &a_, &b_}) stream->finish();
}

std::uint64_t FastSystem::most_wide_values() const {
    return witness_.most_wide_values() + a_.most_wide_values() + b_.most_wide_values();
}

}  // namespace millrace::filecoin

#pragma once

#include "synth_worker/filecoin/circuits/system.hpp"
#include "synth_worker/filecoin/fast/hash_queue.hpp"
#include "synth_worker/filecoin/fast/vector_stream.hpp"

namespace millrace::filecoin {

struct FastWord;
class FastWords;

/// A place in a circuit, or the length of a part of one.
struct Extent {
    /// Inputs do not count the constant one.
    std::uint64_t inputs = 0, private_wires = 0, rows = 0;

    friend bool operator==(const Extent&, const Extent&) = default;
    friend Extent operator+(const Extent& a, const Extent& b) {
        return {a.inputs + b.inputs, a.private_wires + b.private_wires, a.rows + b.rows};
    }
    friend Extent operator*(std::uint64_t times, const Extent& a) {
        return {times * a.inputs, times * a.private_wires, times * a.rows};
    }
};

/// Writes one run of a circuit's witness, a and b, and knows nothing of wires or matrices: a variable and a sum are
/// both just their values.
class FastSystem {
public:
    struct Num {
        Element value{};
    };

    struct Sum {
        Element value{};

        Sum() = default;
        Sum(const Num& num) : value(num.value) {}

        friend Sum operator+(const Sum& left, const Sum& right) { return Num{left.value + right.value}; }
        friend Sum operator-(const Sum& left, const Sum& right) { return Num{left.value - right.value}; }
        friend Sum operator*(const Element& factor, const Sum& sum) { return Num{factor * sum.value}; }
    };

    using Word = FastWord;
    using Words = FastWords;

    /// `inputs` are all of the circuit's, and must outlive this. Without a joiner, it counts but writes nothing.
    FastSystem(std::span<const Element> inputs, const Extent& start, BlockJoiner* joiner);

    static Num one() { return {Element::of(1)}; }

    Num allocate(const Element& value) {
        witness_.make_room();
        witness_.add(value);
        return {value};
    }

    Num input() {
        MILLRACE_CHECK(used_inputs_ < inputs_.size());
        return {inputs_[used_inputs_++]};
    }

    void enforce(const Sum& a, const Sum& b, const Sum& c) {
        a_.make_room();
        b_.make_room();
        a_.add(a.value);
        b_.add(b.value);
        holds_ &= b.value != one().value || a.value == c.value;
    }

    Num poseidon(Poseidon hash, std::span<const Num> preimage);
    /// Announces a later call of `poseidon` for a tree's node or a column, so that it can share lanes with others.
    void expect_hash(std::span<const Element> preimage) { queue_of(poseidon_for(preimage.size())).expect(preimage); }

    /// Passes on what is left of the run.
    void finish();

    [[nodiscard]] Extent position() const {
        return {used_inputs_, witness_.position() - 1 - inputs_.size(), a_.position()};
    }
    /// The sum of `VectorStream::most_wide_values` over the witness, a and b.
    [[nodiscard]] std::uint64_t most_wide_values() const;
    /// Whether the rows so far hold. Only those whose b is 1 are checked: the others define a new variable, or test a
    /// bit.
    [[nodiscard]] bool holds() const { return holds_; }

private:
    friend class FastWords;

    HashQueue& queue_of(Poseidon hash) { return queues_[static_cast<std::size_t>(hash)]; }

    void make_room() {
        for (VectorStream* stream : {&witness_, &a_, &b_}) stream->make_room();
    }

    std::span<const Element> inputs_;
    std::uint64_t used_inputs_;
    VectorStream witness_, a_, b_;
    std::array<HashQueue, poseidon_count> queues_;
    bool holds_ = true;
};

}  // namespace millrace::filecoin

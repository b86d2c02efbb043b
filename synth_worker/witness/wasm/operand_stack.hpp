#pragma once

#include "synth_worker/witness/wasm/assembler.hpp"

namespace millrace::wasm {

/// A value on WebAssembly's stack, as far as the translator has had to compute it.
struct Operand {
    enum class Place : std::uint8_t { constant, local, slot, rax };

    /// `none` only in code that cannot be reached.
    Type type = Type::none;
    Place place = Place::constant;
    /// For a local or a slot, its index among the frame's words.
    std::uint32_t word = 0;
    /// The constant, or what is still to be added to an i32 local.
    std::uint64_t value = 0;
};

/// A function's operand stack. A frame has a word for each local, then a slot for each depth. At most one operand is
/// in rax.
class OperandStack {
public:
    OperandStack(Assembler& assembler, const ByteReader& reader, std::uint32_t locals)
        : assembler_(assembler), reader_(reader), locals_(locals) {}

    [[nodiscard]] std::size_t depth() const { return depth_; }
    /// An odd count of words, which with the return address keeps the stack aligned for calls.
    [[nodiscard]] std::uint32_t frame_bytes() const { return 8 * ((locals_ + deepest_) | 1); }
    [[nodiscard]] Xbyak::Address word(std::uint32_t index) const {
        return assembler_.qword[assembler_.rsp + 8 * index];
    }

    /// Inlined, since an operand that was built in memory field by field is slow to copy.
    [[gnu::always_inline]] void push(Operand operand) {
        if (depth() == max_depth) reader_.foreign("an expression that is nested too deeply");
        operands_[depth_++] = operand;
        deepest_ = std::max(deepest_, depth());
    }

    void push_result(Type type) {
        if (type != Type::none) push({type, Operand::Place::rax});
    }

    Operand pop() { return operands_[--depth_]; }
    void cut_to(std::size_t depth) { depth_ = depth; }

    /// Changes no other register.
    void load(const Xbyak::Reg64& target, const Operand& operand) {
        if (operand.place == Operand::Place::constant) return assembler_.mov(target, operand.value);
        if (operand.place != Operand::Place::rax) {
            assembler_.mov(target, word(operand.word));
            if (operand.value != 0) assembler_.add(target.cvt32(), operand.value);
        } else if (target != assembler_.rax) {
            assembler_.mov(target, assembler_.rax);
        }
    }

    /// Loads a popped operand into rax, after saving what the stack has there.
    void load_rax(const Operand& operand) {
        free_rax();
        load(assembler_.rax, operand);
    }

    // These three move operands to their slots, and change only rdx.

    void free_rax() {
        save_if([](const Operand& operand) { return operand.place == Operand::Place::rax; });
    }

    /// Call it before the local is written.
    void detach_from(std::uint32_t local) {
        save_if(
            [&](const Operand& operand) { return operand.place == Operand::Place::local && operand.word == local; });
    }

    /// Call it before a block, so that every way out of the block finds the operands in the same places.
    void settle() {
        save_if([](const Operand& operand) {
            return operand.place == Operand::Place::local || operand.place == Operand::Place::rax;
        });
    }

private:
    /// Bounds a frame's size, and the scans above.
    static constexpr std::size_t max_depth = 256;

    template <class Condition>
    void save_if(const Condition& condition) {
        std::uint32_t slot = locals_;
        for (Operand& operand : std::span(operands_).first(depth_)) {
            if (condition(operand)) {
                const Xbyak::Reg64& through = operand.place == Operand::Place::rax ? assembler_.rax : assembler_.rdx;
                load(through, operand);
                assembler_.mov(word(slot), through);
                operand = {operand.type, Operand::Place::slot, slot};
            }
            ++slot;
        }
    }

    Assembler& assembler_;
    const ByteReader& reader_;
    std::uint32_t locals_;
    std::size_t depth_ = 0, deepest_ = 0;
    std::array<Operand, max_depth> operands_;
};

}  // namespace millrace::wasm

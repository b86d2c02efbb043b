#pragma once

#include <deque>

#include "synth_worker/witness/wasm/operand_stack.hpp"

namespace millrace::wasm {

/// A function's open blocks and the branches between them. Operands are popped through it, since each block may see
/// only its own.
class ControlFlow {
public:
    struct Block {
        std::uint8_t opcode;
        Type result;
        std::size_t depth;
        bool unreachable = false;
        Xbyak::Label target, otherwise;

        /// The type of the value that a branch to this block carries, in rax.
        [[nodiscard]] Type carried() const { return opcode == op::loop ? Type::none : result; }
    };

    ControlFlow(Assembler& assembler, ByteReader& reader, OperandStack& stack)
        : code_(assembler), reader_(reader), stack_(stack) {}

    [[nodiscard]] bool function_ended() const { return blocks_.empty(); }
    [[nodiscard]] bool in_a_loop() const { return open_loops_ > 0; }
    [[nodiscard]] const Block& function_block() const { return blocks_.front(); }

    /// `Type::none` takes any type.
    [[gnu::always_inline]] Operand pop(Type type) {
        if (stack_.depth() == blocks_.back().depth) {
            if (!blocks_.back().unreachable) reader_.invalid("an instruction lacks an operand");
            return {type};
        }
        const Operand top = stack_.pop();
        if (type != Type::none && top.type != Type::none && top.type != type)
            reader_.invalid("an operand has the wrong type");
        return top;
    }

    void open_block(std::uint8_t opcode, Type result) {
        if (blocks_.size() == max_open_blocks) reader_.foreign("blocks that are nested too deeply");
        if (opcode == op::if_) stack_.load(code_.rcx, pop(Type::i32));
        stack_.settle();
        blocks_.push_back({opcode, result, stack_.depth()});
        if (opcode == op::loop) {
            code_.L(blocks_.back().target);
            code_.check_stack();
            ++open_loops_;
        } else if (opcode == op::if_) {
            code_.test(code_.ecx, code_.ecx);
            code_.jz(blocks_.back().otherwise);
        }
    }

    void begin_else() {
        Block& block = blocks_.back();
        if (block.opcode != op::if_) reader_.invalid("an `else` has no `if`");
        leave_arm();
        code_.jmp(block.target);
        code_.L(block.otherwise);
        block.opcode = op::else_;
        block.unreachable = false;
    }

    void close_block() {
        Block& block = blocks_.back();
        leave_arm();
        if (block.opcode == op::if_) {
            if (block.result != Type::none) reader_.invalid("an `if` with a result has no `else`");
            code_.L(block.otherwise);
        }
        if (block.opcode == op::loop) {
            --open_loops_;
        } else {
            code_.L(block.target);
        }
        stack_.push_result(block.result);
        blocks_.pop_back();
    }

    Block& read_target() { return blocks_[blocks_.size() - 1 - reader_.index(blocks_.size())]; }

    void jump_away(const Xbyak::Label& target) {
        code_.jmp(target);
        stack_.cut_to(blocks_.back().depth);
        blocks_.back().unreachable = true;
    }

    void branch(const Block& block) {
        carry(block.carried());
        jump_away(block.target);
    }

    void branch_if(const Block& block) {
        stack_.load(code_.rcx, pop(Type::i32));
        carry(block.carried());
        stack_.push_result(block.carried());
        code_.test(code_.ecx, code_.ecx);
        code_.jnz(block.target);
    }

    void branch_by_table() {
        stack_.load(code_.rcx, pop(Type::i32));
        const std::uint32_t cases = reader_.number();
        if (cases > max_table_cases) reader_.invalid("a branch has too many targets");
        const Block* block = &read_target();
        const Type carried = block->carried();
        carry(carried);
        for (std::uint32_t value = 0; value < cases; ++value) {
            code_.cmp(code_.ecx, value);
            code_.je(block->target);
            block = &read_target();
            if (block->carried() != carried) reader_.invalid("a branch's targets differ in type");
        }
        jump_away(block->target);
    }

private:
    static constexpr std::size_t max_open_blocks = 65536, max_table_cases = 65520;

    void carry(Type type) {
        if (type != Type::none) stack_.load_rax(pop(type));
    }

    void leave_arm() {
        carry(blocks_.back().result);
        if (stack_.depth() != blocks_.back().depth) reader_.invalid("a block leaves operands behind");
    }

    Assembler& code_;
    ByteReader& reader_;
    OperandStack& stack_;
    std::deque<Block> blocks_;
    std::size_t open_loops_ = 0;
};

}  // namespace millrace::wasm

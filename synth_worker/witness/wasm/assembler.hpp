#pragma once

#define XBYAK_NO_OP_NAMES
#include <xbyak/xbyak.h>

#include "synth_worker/witness/wasm/opcodes.hpp"
#include "synth_worker/witness/wasm/translator.hpp"

namespace millrace::wasm {

/// Gives Xbyak a plain buffer: code becomes executable only once it is linked.
struct PlainAllocator : Xbyak::Allocator {
    [[nodiscard]] bool useProtect() const override { return false; }
};

/// The x86-64 for single operations. All translated code keeps to these rules:
/// - rbx holds the `MachineState`, r15 its memory and r14 that memory's size. No other register outlives a call.
/// - Arguments come in rsi, rdx, rcx, r8, r9 and r11, and a result in rax. An i32 has zeros in its upper half.
/// - An operation takes its operands in rax and rcx, leaves its result in rax, and may change rdx.
class Assembler : private PlainAllocator, public Xbyak::CodeGenerator {
public:
    /// Xbyak has a `Type` too.
    using Type = wasm::Type;

    /// Starts with the `Entry` function, and the ways out for traps.
    Assembler() : Xbyak::CodeGenerator(std::size_t{1} << 16, Xbyak::AutoGrow, this) {
        setDefaultJmpNEAR(true);
        for (const auto& kept : {rbx, r14, r15}) push(kept);
        mov(rbx, rdi);
        mov(state(offsetof(MachineState, entry_stack)), rsp);
        reload_memory();
        call(r9);
        Xbyak::Label leave;
        L(leave);
        for (const auto& kept : {r15, r14, rbx}) pop(kept);
        ret();
        for (std::size_t code = 1; code < trap_count; ++code) {
            L(traps_.at(code));
            mov(dword[rbx + offsetof(MachineState, trap)], code);
            mov(rsp, state(offsetof(MachineState, entry_stack)));
            jmp(leave);
        }
    }

    const Xbyak::Label& trap(Trap cause) { return traps_.at(static_cast<std::size_t>(cause)); }

    void check_stack() {
        cmp(rsp, state(offsetof(MachineState, stack_limit)));
        jb(trap(Trap::stack));
    }

    /// Emits a whole function that calls the host's import.
    void import_function(std::uint32_t import) {
        const std::array arguments{rsi, rdx, rcx, r8, r9, r11};
        for (std::size_t index = 0; index < arguments.size(); ++index)
            mov(dword[rbx + offsetof(MachineState, import_arguments) + 4 * index], arguments.at(index).cvt32());
        push(rax);
        mov(esi, import);
        call_host(offsetof(MachineState, call_import));
        pop(rcx);
        test(al, al);
        jz(trap(Trap::import_failed));
        ret();
    }

    /// Goes before a function, and falls through to it if `native` declines.
    void try_native(NativeFunction native) {
        check_stack();
        for (const auto& argument : {rsi, rdx, rcx}) push(argument);
        mov(rdi, rbx);
        mov(rax, reinterpret_cast<std::uintptr_t>(native));
        call(rax);
        for (const auto& argument : {rcx, rdx, rsi}) pop(argument);
        test(rax, rax);
        Xbyak::Label own_code;
        js(own_code, T_SHORT);
        ret();
        L(own_code);
    }

    /// Does what the function would, or jumps to `otherwise` with memory and the arguments unchanged.
    void try_short_form(ShortForm form, const Xbyak::Label& otherwise) {
        const bool is_unary = form == ShortForm::is_true || form == ShortForm::to_int;
        lea(rax, ptr[r14 - element_bytes]);  // A memory has at least a page.
        const std::array arguments{rsi, rdx, rcx};
        for (const auto& address : std::span(arguments).first(is_unary ? 1 : form == ShortForm::copy ? 2 : 3)) {
            cmp(address, rax);
            ja(otherwise);
        }
        if (form == ShortForm::copy) {
            for (std::size_t at = 0; at < element_bytes; at += 8) {
                mov(rax, qword[r15 + rdx + at]);
                mov(qword[r15 + rsi + at], rax);
            }
            return;
        }
        mov(rax, qword[r15 + (is_unary ? rsi : rdx)]);
        if (is_unary) {
            test(rax, rax);
            js(otherwise);
            if (form == ShortForm::to_int) return mov(eax, eax);
            test(eax, eax);
            setne(al);
            return movzx(eax, al);
        }
        mov(r8, qword[r15 + rcx]);
        mov(r9, r8);
        or_(r9, rax);
        js(otherwise);
        if (form == ShortForm::less) {
            cmp(eax, r8d);
            setl(al);
            movzx(eax, al);
        } else {
            form == ShortForm::add ? add(eax, r8d) : form == ShortForm::subtract ? sub(eax, r8d) : imul(eax, r8d);
            jo(otherwise);
        }
        mov(qword[r15 + rsi], rax);
    }

    void grow_memory() {
        mov(esi, eax);
        call_host(offsetof(MachineState, grow_memory));
        mov(eax, eax);
    }

    /// Calls the table's entry r10.
    void call_through_table(std::uint32_t table_size, std::uint32_t signature_id) {
        static_assert(sizeof(TableEntry) == 16);
        cmp(r10, table_size);
        jae(trap(Trap::bad_call));
        shl(r10, 4);
        add(r10, state(offsetof(MachineState, table)));
        cmp(qword[r10 + offsetof(TableEntry, signature_id)], signature_id);
        jne(trap(Trap::bad_call));
        call(qword[r10 + offsetof(TableEntry, code)]);
    }

    /// Traps unless the bytes at eax + `offset` lie in memory, and says where they are. Nothing wraps at 64 bits.
    Xbyak::RegExp checked_address(std::uint32_t offset, unsigned bytes) {
        const std::uint64_t end = std::uint64_t{offset} + bytes;
        mov(eax, eax);
        if (end <= INT32_MAX) {
            add(rax, end);
        } else {
            mov(rdx, end);
            add(rax, rdx);
        }
        cmp(rax, r14);
        ja(trap(Trap::out_of_bounds));
        return r15 + rax - bytes;
    }

    void load_memory(const Xbyak::RegExp& address, unsigned bytes) {
        if (bytes == 1) movzx(eax, byte[address]);
        if (bytes == 2) movzx(eax, word[address]);
        if (bytes == 4) mov(eax, dword[address]);
        if (bytes == 8) mov(rax, qword[address]);
    }

    void store_memory(const Xbyak::RegExp& address, unsigned bytes) { mov(ptr[address], rcx.changeBit(8 * bytes)); }

    void extend_sign(Type type, unsigned from_bytes) {
        if (from_bytes == 4) return movsxd(rax, eax);
        movsx(sized(rax, type), rax.changeBit(8 * from_bytes));
    }

    void compare(Type type, op::Comparison comparison) {
        static constexpr std::array setters{&Assembler::sete,  &Assembler::setne, &Assembler::setl,  &Assembler::setb,
                                            &Assembler::setg,  &Assembler::seta,  &Assembler::setle, &Assembler::setbe,
                                            &Assembler::setge, &Assembler::setae};
        cmp(sized(rax, type), sized(rcx, type));
        (this->*setters.at(static_cast<std::size_t>(comparison)))(al);
        movzx(eax, al);
    }

    void calculate(Type type, op::Arithmetic operation) {
        using op::Arithmetic;
        const Xbyak::Reg left = sized(rax, type), right = sized(rcx, type);
        switch (operation) {
            case Arithmetic::add:
                return add(left, right);
            case Arithmetic::sub:
                return sub(left, right);
            case Arithmetic::mul:
                return imul(left, right);
            case Arithmetic::and_:
                return and_(left, right);
            case Arithmetic::or_:
                return or_(left, right);
            case Arithmetic::xor_:
                return xor_(left, right);
            case Arithmetic::shl:
                return shl(left, cl);
            case Arithmetic::shr_s:
                return sar(left, cl);
            case Arithmetic::shr_u:
                return shr(left, cl);
            case Arithmetic::rotl:
                return rol(left, cl);
            case Arithmetic::rotr:
                return ror(left, cl);
            default:
                return divide(type, operation == Arithmetic::div_s || operation == Arithmetic::rem_s,
                              operation == Arithmetic::rem_s || operation == Arithmetic::rem_u);
        }
    }

private:
    static Xbyak::Reg sized(const Xbyak::Reg& name, Type type) { return name.changeBit(type == Type::i64 ? 64 : 32); }
    Xbyak::Address state(std::size_t offset) { return qword[rbx + offset]; }

    void reload_memory() {
        mov(r15, state(offsetof(MachineState, memory)));
        mov(r14, state(offsetof(MachineState, memory_bytes)));
    }

    void call_host(std::size_t member_offset) {
        mov(rdi, rbx);
        call(state(member_offset));
        reload_memory();
    }

    void divide(Type type, bool is_signed, bool wants_remainder) {
        const Xbyak::Reg left = sized(rax, type), right = sized(rcx, type);
        test(right, right);
        jz(trap(Trap::division));
        xor_(edx, edx);
        if (is_signed) {
            // The processor would raise a signal for the lowest number over -1.
            Xbyak::Label ordinary, done;
            cmp(right, -1);
            jne(ordinary);
            neg(left);
            if (!wants_remainder) jo(trap(Trap::division));
            jmp(done);
            L(ordinary);
            type == Type::i64 ? cqo() : cdq();
            idiv(right);
            L(done);
        } else {
            div(right);
        }
        if (wants_remainder) mov(rax, rdx);
    }

    std::array<Xbyak::Label, trap_count> traps_;
};

}  // namespace millrace::wasm

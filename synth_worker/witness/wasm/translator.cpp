#include "synth_worker/witness/wasm/translator.hpp"

#include "synth_worker/witness/wasm/control_flow.hpp"

namespace millrace::wasm {
namespace {

using namespace Xbyak::util;
using Place = Operand::Place;

constexpr std::size_t max_locals = 1024;

struct Access {
    Type type;
    unsigned bytes;
    bool is_signed = false;
};

/// By opcode, from `i32_load`: the loads, then the stores. The gaps are for floats.
constexpr std::array<Access, op::i64_store32 - op::i32_load + 1> accesses{{{Type::i32, 4},
                                                                           {Type::i64, 8},
                                                                           {},
                                                                           {},
                                                                           {Type::i32, 1, true},
                                                                           {Type::i32, 1},
                                                                           {Type::i32, 2, true},
                                                                           {Type::i32, 2},
                                                                           {Type::i64, 1, true},
                                                                           {Type::i64, 1},
                                                                           {Type::i64, 2, true},
                                                                           {Type::i64, 2},
                                                                           {Type::i64, 4, true},
                                                                           {Type::i64, 4},
                                                                           {Type::i32, 4},
                                                                           {Type::i64, 8},
                                                                           {},
                                                                           {},
                                                                           {Type::i32, 1},
                                                                           {Type::i32, 2},
                                                                           {Type::i64, 1},
                                                                           {Type::i64, 2},
                                                                           {Type::i64, 4}}};

std::vector<Type> read_locals(ByteReader& reader, const Signature& signature) {
    std::vector<Type> locals(signature.parameters.begin(), signature.parameters.begin() + signature.parameter_count);
    for (std::uint32_t groups = reader.number(); groups > 0; --groups) {
        const std::uint32_t count = reader.number();
        if (locals.size() + count > max_locals) reader.foreign(fmt::format("a function of over {} locals", max_locals));
        locals.insert(locals.end(), count, value_type(reader.byte(), reader));
    }
    return locals;
}

class FunctionTranslator {
public:
    FunctionTranslator(const Module& module, const Shortcuts& shortcuts, const Function& function, Assembler& assembler,
                       std::vector<Translation::Call>& calls)
        : module_(module),
          shortcuts_(shortcuts),
          signature_(function.signature),
          code_(assembler),
          calls_(calls),
          reader_(function.body, module.file.name()),
          locals_(read_locals(reader_, signature_)),
          stack_(assembler, reader_, locals_.size()) {}

    /// False as soon as the code passes `max_bytes`.
    bool run(std::uint64_t max_bytes) {
        code_.sub(rsp, INT32_MAX);  // The frame's size is known only at the end.
        const std::size_t frame_size_at = code_.getSize() - 4;
        code_.check_stack();
        initialise_locals();
        flow_.open_block(op::block, signature_.result);
        while (!flow_.function_ended()) {
            step(reader_.byte());
            if (code_.getSize() > max_bytes) return false;
        }
        if (!reader_.at_end()) reader_.invalid("code follows a function's end");
        code_.rewrite(frame_size_at, stack_.frame_bytes(), 4);
        code_.add(rsp, stack_.frame_bytes());
        code_.ret();
        for (Detour& detour : detours_) {
            code_.L(detour.start);
            emit_plain_call(detour.function);
            code_.jmp(detour.rejoin);
        }
        return true;
    }

private:
    /// circom fills an array of constants with one call for each element, and most of a large module is such calls.
    struct CopyRun {
        Operand to, from;
        std::uint32_t count = 0;
    };

    /// The call that stands behind a short form. It lies after the function, off the usual path.
    struct Detour {
        Xbyak::Label start, rejoin;
        std::uint32_t function = 0;
    };

    static const Xbyak::Reg64& argument(std::size_t index) {
        static const std::array<Xbyak::Reg64, max_parameters> registers{rsi, rdx, rcx, r8, r9, r11};
        return registers.at(index);
    }

    void initialise_locals() {
        const std::uint32_t parameters = signature_.parameter_count;
        for (std::uint32_t i = 0; i < parameters; ++i) code_.mov(stack_.word(i), argument(i));
        code_.xor_(eax, eax);
        if (locals_.size() <= 32) {
            for (std::uint32_t i = parameters; i < locals_.size(); ++i) code_.mov(stack_.word(i), rax);
            return;
        }
        code_.lea(rdi, stack_.word(parameters));
        code_.mov(ecx, locals_.size() - parameters);
        code_.rep();
        code_.stosq();
    }

    void step(std::uint8_t opcode) {
        // These may need no code yet, and so need not end a run of copies.
        switch (opcode) {
            case op::i32_const:
                return stack_.push({.type = Type::i32, .value = reader_.constant32()});
            case op::i64_const:
                return stack_.push({.type = Type::i64, .value = reader_.constant64()});
            case op::local_get:
                return get_local(reader_.index(locals_.size()));
            case op::call:
                return call(reader_.index(module_.functions.size()));
            case op::i32_add:
            case op::i32_mul:
                return calculate(Type::i32, op::Arithmetic(opcode - op::i32_add));
            default:
                end_copy_run();
        }
        switch (opcode) {
            case op::nop:
                return;
            case op::unreachable:
                return flow_.jump_away(code_.trap(Trap::unreachable));
            case op::block:
            case op::loop:
            case op::if_: {
                const std::uint8_t type = reader_.byte();
                return flow_.open_block(opcode, type == 0x40 ? Type::none : value_type(type, reader_));
            }
            case op::else_:
                return flow_.begin_else();
            case op::end:
                return flow_.close_block();
            case op::br:
                return flow_.branch(flow_.read_target());
            case op::return_:
                return flow_.branch(flow_.function_block());
            case op::br_if:
                return flow_.branch_if(flow_.read_target());
            case op::br_table:
                return flow_.branch_by_table();
            case op::call_indirect:
                return call_indirect();
            case op::drop:
                return static_cast<void>(flow_.pop(Type::none));
            case op::select:
                return select();
            case op::local_set:
            case op::local_tee:
                return set_local(reader_.index(locals_.size()), opcode == op::local_tee);
            case op::memory_size:
                reader_.index(1);
                stack_.free_rax();
                code_.mov(rax, r14);
                code_.shr(rax, 16);
                return stack_.push_result(Type::i32);
            case op::memory_grow:
                reader_.index(1);
                take_one(Type::i32, Type::i32);
                return code_.grow_memory();
            case op::i32_eqz:
            case op::i64_eqz: {
                const Type type = opcode == op::i32_eqz ? Type::i32 : Type::i64;
                stack_.push({type});
                return compare(type, op::Comparison::eq);
            }
            case op::i32_wrap_i64:
                take_one(Type::i64, Type::i32);
                return code_.mov(eax, eax);
            case op::i64_extend_i32_u:
                return take_one(Type::i32, Type::i64);
            case op::i64_extend_i32_s:
                take_one(Type::i32, Type::i64);
                return code_.extend_sign(Type::i64, 4);
            default:
                return step_in_family(opcode);
        }
    }

    void step_in_family(std::uint8_t opcode) {
        const auto within = [&](std::uint8_t first, std::uint8_t last) { return opcode >= first && opcode <= last; };
        if (within(op::i32_load, op::i64_store32) && accesses.at(opcode - op::i32_load).bytes != 0) {
            return access_memory(accesses.at(opcode - op::i32_load), opcode >= op::i32_store);
        }
        if (within(op::i32_eq, op::i32_ge_u)) return compare(Type::i32, op::Comparison(opcode - op::i32_eq));
        if (within(op::i64_eq, op::i64_ge_u)) return compare(Type::i64, op::Comparison(opcode - op::i64_eq));
        if (within(op::i32_add, op::i32_rotr)) return calculate(Type::i32, op::Arithmetic(opcode - op::i32_add));
        if (within(op::i64_add, op::i64_rotr)) return calculate(Type::i64, op::Arithmetic(opcode - op::i64_add));
        if (!within(op::i32_extend8_s, op::i64_extend32_s))
            reader_.foreign(fmt::format("the instruction {:#04x}", opcode));
        const unsigned position = opcode - op::i32_extend8_s;
        const Type type = position < 2 ? Type::i32 : Type::i64;
        take_one(type, type);
        code_.extend_sign(type, 1U << (position < 2 ? position : position - 2));
    }

    void take_one(Type type, Type result) {
        stack_.load_rax(flow_.pop(type));
        stack_.push_result(result);
    }

    void get_local(std::uint32_t local) { stack_.push({locals_[local], Place::local, local}); }

    void set_local(std::uint32_t local, bool keep) {
        stack_.load_rax(flow_.pop(locals_[local]));
        stack_.detach_from(local);
        code_.mov(stack_.word(local), rax);
        if (keep) stack_.push_result(locals_[local]);
    }

    void compare(Type type, op::Comparison comparison) {
        stack_.load(rcx, flow_.pop(type));
        take_one(type, Type::i32);
        code_.compare(type, comparison);
    }

    [[gnu::always_inline]] void calculate(Type type, op::Arithmetic operation) {
        const Operand right = flow_.pop(type), left = flow_.pop(type);
        const bool adds = operation == op::Arithmetic::add;
        if (type == Type::i32 && (adds || operation == op::Arithmetic::mul)) {
            if (left.place == Place::constant) return calculate_with_constant(right, adds, left.value);
            if (right.place == Place::constant) return calculate_with_constant(left, adds, right.value);
        }
        end_copy_run();
        stack_.load(rcx, right);
        stack_.load_rax(left);
        code_.calculate(type, operation);
        stack_.push_result(type);
    }

    /// Nearly every address is made of these sums and products.
    [[gnu::always_inline]] void calculate_with_constant(Operand other, bool adds, std::uint32_t constant) {
        if (other.place == Place::constant || (other.place == Place::local && adds)) {
            const std::uint32_t value = adds ? other.value + constant : other.value * constant;
            return stack_.push({Type::i32, other.place, other.word, value});
        }
        end_copy_run();
        stack_.load_rax(other);
        if (adds && constant != 0) code_.add(eax, constant);
        if (!adds && constant != 1) code_.imul(eax, eax, static_cast<std::int32_t>(constant));
        stack_.push_result(Type::i32);
    }

    void select() {
        stack_.load(rsi, flow_.pop(Type::i32));
        const Operand second = flow_.pop(Type::none), first = flow_.pop(second.type);
        stack_.load(rcx, second);
        stack_.load_rax(first);
        code_.test(esi, esi);
        code_.cmovz(rax, rcx);
        stack_.push({first.type, Place::rax});
    }

    void access_memory(const Access& access, bool stores) {
        if (reader_.number() > 3) reader_.invalid("an alignment is too large");
        const std::uint32_t offset = reader_.number();
        if (stores) stack_.load(rcx, flow_.pop(access.type));
        const Operand base = flow_.pop(Type::i32);
        // Memory never shrinks.
        const bool surely_inside =
            base.place == Place::constant &&
            base.value + offset + access.bytes <= std::min<std::uint64_t>(module_.initial_memory_bytes, INT32_MAX);
        surely_inside ? stack_.free_rax() : stack_.load_rax(base);
        const Xbyak::RegExp address =
            surely_inside ? r15 + (base.value + offset) : code_.checked_address(offset, access.bytes);
        if (stores) return code_.store_memory(address, access.bytes);
        code_.load_memory(address, access.bytes);
        if (access.is_signed) code_.extend_sign(access.type, access.bytes);
        stack_.push_result(access.type);
    }

    void pass_arguments(const Signature& signature) {
        for (std::size_t i = signature.parameter_count; i-- > 0;)
            stack_.load(argument(i), flow_.pop(signature.parameters.at(i)));
        stack_.free_rax();
    }

    /// Short forms are written out only in loops, where they repay their size.
    void emit_call(std::uint32_t function) {
        const auto form = flow_.in_a_loop() ? shortcuts_.short_forms.find(function) : shortcuts_.short_forms.end();
        if (form == shortcuts_.short_forms.end()) return emit_plain_call(function);
        Detour& detour = detours_.emplace_back();
        detour.function = function;
        code_.try_short_form(form->second, detour.start);
        code_.L(detour.rejoin);
    }

    void emit_plain_call(std::uint32_t function) {
        code_.db(0xe8);
        code_.dd(0);
        calls_.push_back({static_cast<std::uint32_t>(code_.getSize()), function});
    }

    void call(std::uint32_t function) {
        if (shortcuts_.copies && function == shortcuts_.copies->one) return copy_element();
        end_copy_run();
        pass_arguments(module_.functions[function].signature);
        emit_call(function);
        stack_.push_result(module_.functions[function].signature.result);
    }

    void call_indirect() {
        const Signature& signature = module_.signatures[reader_.index(module_.signatures.size())];
        reader_.index(1);
        stack_.load(r10, flow_.pop(Type::i32));
        pass_arguments(signature);
        code_.call_through_table(module_.table.size(), signature.id());
        stack_.push_result(signature.result);
    }

    void copy_element() {
        const Operand from = flow_.pop(Type::i32), to = flow_.pop(Type::i32);
        const bool can_wait = to.place == Place::local && from.place == Place::constant;
        const std::uint64_t run_bytes = std::uint64_t{run_.count} * element_bytes;
        if (can_wait && run_.count > 0 && to.word == run_.to.word && to.value == run_.to.value + run_bytes &&
            from.value == run_.from.value + run_bytes) {
            ++run_.count;
            return;
        }
        end_copy_run();
        stack_.free_rax();  // So nothing is in rax while a run is open: whatever fills it ends the run first.
        run_ = {to, from, 1};
        if (!can_wait) end_copy_run();
    }

    void end_copy_run() {
        if (run_.count == 0) return;
        stack_.load(argument(0), run_.to);
        stack_.load(argument(1), run_.from);
        if (run_.count > 1) code_.mov(argument(2), run_.count);
        emit_call(run_.count > 1 ? shortcuts_.copies->many : shortcuts_.copies->one);
        run_.count = 0;
    }

    const Module& module_;
    const Shortcuts& shortcuts_;
    const Signature& signature_;
    Assembler& code_;
    std::vector<Translation::Call>& calls_;
    ByteReader reader_;
    std::vector<Type> locals_;
    OperandStack stack_;
    ControlFlow flow_{code_, reader_, stack_};
    CopyRun run_;
    std::deque<Detour> detours_;
};

}  // namespace

std::optional<Translation> translate(const Module& module, const Shortcuts& shortcuts, std::uint32_t first,
                                     std::uint32_t last, std::uint64_t max_bytes) {
    Translation result;
    Assembler assembler;
    for (std::uint32_t index = first; index < last; ++index) {
        while (assembler.getSize() % 16 != 0) assembler.int3();
        result.function_starts.push_back(assembler.getSize());
        if (index < module.imports.size()) {
            assembler.import_function(index);
            continue;
        }
        if (const auto form = shortcuts.short_forms.find(index); form != shortcuts.short_forms.end()) {
            Xbyak::Label otherwise;
            assembler.try_short_form(form->second, otherwise);
            assembler.ret();
            assembler.L(otherwise);
        }
        if (const auto native = shortcuts.natives.find(index); native != shortcuts.natives.end()) {
            assembler.try_native(native->second);
        }
        if (!FunctionTranslator(module, shortcuts, module.functions[index], assembler, result.calls).run(max_bytes))
            return std::nullopt;
    }
    assembler.ready();
    const auto* code = assembler.getCode<const std::byte*>();
    result.code.assign(code, code + assembler.getSize());
    return result;
}

}  // namespace millrace::wasm

#include "tests/emulator/fiber.hpp"

#include <sys/mman.h>

#include "common/base/check.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

extern "C" void millrace_switch_stack(void** save, void* load);

asm(R"(
    .pushsection .text
    .type millrace_switch_stack, @function
millrace_switch_stack:
    .irp register, rbx, rbp, r12, r13, r14, r15
    push %\register
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp register, r15, r14, r13, r12, rbp, rbx
    pop %\register
    .endr
    pop %rax
    jmp *%rax
    .size millrace_switch_stack, . - millrace_switch_stack
    .popsection
)");

namespace millrace::emulator {
namespace {

constexpr std::size_t stack_bytes = 256 * 1024;
constexpr std::size_t guard_bytes = 4096;
constexpr int saved_registers = 6;

struct StackBounds {
    const void* bottom = nullptr;
    std::size_t bytes = 0;
};

Fiber* running = nullptr;
void* resumer_stack_pointer = nullptr;
StackBounds resumer_stack;

/// AddressSanitizer must hear of a switch before it, and again on the other side.
void announce_arrival([[maybe_unused]] void* fake_stack, [[maybe_unused]] StackBounds& from) {
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(fake_stack, &from.bottom, &from.bytes);
#endif
}

void switch_stack(void** save, void* load, [[maybe_unused]] StackBounds to, StackBounds& back_from) {
    void* fake_stack = nullptr;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&fake_stack, to.bottom, to.bytes);
#endif
    millrace_switch_stack(save, load);
    announce_arrival(fake_stack, back_from);
}

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body) {
    void* memory = mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    MILLRACE_CHECK(memory != MAP_FAILED && mprotect(memory, guard_bytes, PROT_NONE) == 0);
    stack_ = static_cast<std::byte*>(memory);

    // Stacks start at different offsets in a page, or they would all compete for the same cache sets.
    static unsigned created = 0;
    auto* top = reinterpret_cast<void**>(stack_ + stack_bytes - 64 * (created++ * 13 % 64));
    *--top = nullptr;
    *--top = reinterpret_cast<void*>(&enter);
    stack_pointer_ = top - saved_registers;
}

Fiber::~Fiber() {
#ifdef __SANITIZE_ADDRESS__
    ASAN_UNPOISON_MEMORY_REGION(stack_, stack_bytes);
#endif
    munmap(stack_, stack_bytes);
}

void Fiber::resume() {
    running = this;
    StackBounds own;
    switch_stack(&resumer_stack_pointer, stack_pointer_, {stack_, stack_bytes}, own);
}

void Fiber::suspend() { switch_stack(&running->stack_pointer_, resumer_stack_pointer, resumer_stack, resumer_stack); }

void Fiber::enter() {
    announce_arrival(nullptr, resumer_stack);
    running->body_();
    std::abort();
}

}  // namespace millrace::emulator

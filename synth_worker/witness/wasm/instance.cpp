#include "synth_worker/witness/wasm/instance.hpp"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>

#include "common/base/units.hpp"
#include "synth_worker/witness/host_limit.hpp"

namespace millrace::wasm {
namespace {

constexpr std::uintptr_t out_of_time = UINTPTR_MAX;

/// A module gets four times the stack that Node.js gives it, if the thread has that and room for the host's functions.
std::uintptr_t stack_limit_from_here() {
    return std::max(reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) - 4 * mebibyte,
                    lowest_stack_address() + 128 * kibibyte);
}

}  // namespace

std::uintptr_t lowest_stack_address() {
    thread_local void* lowest = nullptr;
    if (lowest == nullptr) {
        pthread_attr_t attributes;
        errno = ::pthread_getattr_np(::pthread_self(), &attributes);
        if (errno != 0) fail_with_errno(Fault::system, "find", "this thread's stack");
        std::size_t size = 0;
        ::pthread_attr_getstack(&attributes, &lowest, &size);
        ::pthread_attr_destroy(&attributes);
    }
    return reinterpret_cast<std::uintptr_t>(lowest);
}

Instance::Instance(const Module& module, const MachineCode& code, std::uint64_t max_memory_bytes,
                   std::chrono::milliseconds time_limit, ImportHandler on_import)
    : module_(module),
      code_(code),
      max_memory_bytes_(std::min(max_memory_bytes, module.max_memory_bytes)),
      time_limit_(time_limit),
      on_import_(std::move(on_import)) {
    if (module.initial_memory_bytes > max_memory_bytes) {
        witness::fail_on_this_host(Fault::job, "{} needs {} of memory, but witness_memory is {}", module.file.name(),
                                   format_bytes(module.initial_memory_bytes), format_bytes(max_memory_bytes));
    }
    memory_ = PageMapping::zeroed(module.initial_memory_bytes);
    for (const DataSegment& segment : module.data) {
        std::copy(segment.bytes.begin(), segment.bytes.end(), memory_.data() + segment.address);
    }
    module.file.check_unchanged();

    state_.memory = memory_.data();
    state_.memory_bytes = module.initial_memory_bytes;
    state_.stack_limit = stack_limit_from_here();
    state_.table = code.table();
    state_.call_import = call_import;
    state_.grow_memory = grow_memory;
    state_.owner = this;
    timer_ = std::jthread([this](const std::stop_token& finished) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any().wait_for(lock, finished, time_limit_, [] { return false; });
        state_.stack_limit = out_of_time;
    });
}

std::uint64_t Instance::call(std::uint32_t function, std::uint64_t first, std::uint64_t second, std::uint64_t third,
                             std::uint64_t fourth) {
    const std::uintptr_t outer_entry = state_.entry_stack;
    const std::uint64_t result = code_.entry()(&state_, first, second, third, fourth, code_.function(function));
    state_.entry_stack = outer_entry;
    if (state_.trap != Trap::none && host_lacks_memory_)
        fail(Fault::memory, "the host has too little memory for {}", module_.file.name());
    if (state_.trap != Trap::none) fail_for(std::exchange(state_.trap, Trap::none));
    return result;
}

bool Instance::call_import(MachineState* state, std::uint32_t import) noexcept {
    auto& self = *static_cast<Instance*>(state->owner);
    try {
        // An import that is also an export can call itself with no translated function between.
        if (reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) < state->stack_limit)
            self.fail_for(Trap::stack);
        self.on_import_(import, state->import_arguments);
        return true;
    } catch (...) {
        self.import_failure_ = std::current_exception();
        return false;
    }
}

std::uint32_t Instance::grow_memory(MachineState* state, std::uint32_t pages) noexcept {
    auto& self = *static_cast<Instance*>(state->owner);
    const std::uint64_t wanted_bytes = state->memory_bytes + pages * memory_page_bytes;
    if (wanted_bytes > self.max_memory_bytes_) return UINT32_MAX;
    self.host_lacks_memory_ = !self.memory_.grow_to(wanted_bytes);
    if (self.host_lacks_memory_) return UINT32_MAX;
    state->memory = self.memory_.data();
    return std::exchange(state->memory_bytes, wanted_bytes) / memory_page_bytes;
}

void Instance::fail_for(Trap trap) {
    const std::string& name = module_.file.name();
    switch (trap) {
        case Trap::import_failed:
            std::rethrow_exception(import_failure_);
        case Trap::stack:
            if (state_.stack_limit != out_of_time)
                fail(Fault::job, "{} ran out of stack: its calls nest too deeply", name);
            witness::fail_on_this_host(Fault::job,
                                       "{} was stopped after {} s, the limit that witness_timeout_seconds sets", name,
                                       std::chrono::duration<double>(time_limit_).count());
        case Trap::out_of_bounds:
            fail(Fault::job, "{} reached outside its memory. Is an array's index out of range?", name);
        case Trap::division:
            fail(Fault::job, "{} divided an integer by zero, or its quotient overflowed", name);
        case Trap::bad_call:
            fail(Fault::job, "{} called a function that its table does not have", name);
        default:
            fail(Fault::job, "{} reached an instruction that it marks as unreachable", name);
    }
}

}  // namespace millrace::wasm

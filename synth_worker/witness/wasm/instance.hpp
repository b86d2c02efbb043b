#pragma once

#include <chrono>
#include <exception>
#include <functional>
#include <thread>

#include "synth_worker/witness/wasm/machine_code.hpp"

namespace millrace::wasm {

/// The lowest address of the calling thread's stack. It is cached for each thread.
std::uintptr_t lowest_stack_address();

/// One run of a module, on the thread that makes it. Its memory is new, and goes back to the kernel with it.
class Instance {
public:
    /// May call into the instance, and may throw: the exception leaves the outer `call`.
    using ImportHandler = std::function<void(std::uint32_t import, ImportArguments arguments)>;

    /// Past `max_memory_bytes` the module's requests for more fail. The time limit counts from now.
    Instance(const Module& module, const MachineCode& code, std::uint64_t max_memory_bytes,
             std::chrono::milliseconds time_limit, ImportHandler on_import);
    Instance(const Instance&) = delete;
    Instance& operator=(const Instance&) = delete;

    /// For a function of up to four parameters. A trap, the time limit among them, is a `Fault::job`.
    std::uint64_t call(std::uint32_t function, std::uint64_t first = 0, std::uint64_t second = 0,
                       std::uint64_t third = 0, std::uint64_t fourth = 0);

    /// Valid until the next `call`.
    [[nodiscard]] std::span<std::byte> memory() const { return {state_.memory, state_.memory_bytes}; }

private:
    static bool call_import(MachineState* state, std::uint32_t import) noexcept;
    static std::uint32_t grow_memory(MachineState* state, std::uint32_t pages) noexcept;
    [[noreturn]] void fail_for(Trap trap);

    const Module& module_;
    const MachineCode& code_;
    std::uint64_t max_memory_bytes_;
    std::chrono::milliseconds time_limit_;
    ImportHandler on_import_;
    std::exception_ptr import_failure_;
    PageMapping memory_;
    /// The kernel has refused the last request to grow, which the limits allow.
    bool host_lacks_memory_ = false;
    MachineState state_;
    /// Declared last, so that it stops before the state is destroyed.
    std::jthread timer_;
};

}  // namespace millrace::wasm

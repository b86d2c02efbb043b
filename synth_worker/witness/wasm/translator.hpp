#pragma once

#include <optional>

#include "synth_worker/witness/wasm/machine_state.hpp"
#include "synth_worker/witness/wasm/module.hpp"

namespace millrace::wasm {

/// Runs a translated function. If that traps, the state says so.
using Entry = std::uint64_t (*)(MachineState*, std::uint64_t, std::uint64_t, std::uint64_t, std::uint64_t,
                                const std::byte* function);

/// The x86-64 code of some neighbouring functions. It begins with an `Entry`, and can lie at any address.
struct Translation {
    /// A 32-bit distance that is still to be filled in. It ends at `end`, and counts from there.
    struct Call {
        std::uint32_t end, function;
    };

    std::vector<std::byte> code;
    std::vector<std::uint32_t> function_starts;
    std::vector<Call> calls;
};

/// Validates and translates the functions from `first` up to `last`, in one pass. The code checks every address, every
/// indirect call and its stack, and raises no signal. Faults are `Fault::input`.
/// Empty if the code passes `max_bytes`.
std::optional<Translation> translate(const Module& module, const Shortcuts& shortcuts, std::uint32_t first,
                                     std::uint32_t last, std::uint64_t max_bytes);

}  // namespace millrace::wasm

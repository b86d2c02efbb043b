#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

namespace millrace::wasm {

/// Why translated code stopped early.
enum class Trap : std::uint32_t { none, unreachable, out_of_bounds, division, bad_call, stack, import_failed };
inline constexpr std::size_t trap_count = 7;

struct TableEntry {
    const std::byte* code = nullptr;
    /// 0 where the table has no function.
    std::uint64_t signature_id = 0;
};

/// Those past the import's last parameter mean nothing.
using ImportArguments = std::array<std::uint32_t, 6>;

/// All that translated code can reach, beside its own stack frames.
struct MachineState {
    std::byte* memory = nullptr;
    std::uint64_t memory_bytes = 0;
    /// Every function entry and loop iteration traps if the stack is below this limit, so raising it stops the code.
    std::atomic<std::uintptr_t> stack_limit = 0;
    /// Where a trap puts the stack back to. Only translated frames lie between.
    std::uintptr_t entry_stack = 0;
    Trap trap = Trap::none;
    const TableEntry* table = nullptr;
    ImportArguments import_arguments{};

    // Neither may throw, and either may move the memory.
    bool (*call_import)(MachineState*, std::uint32_t import) = nullptr;
    std::uint32_t (*grow_memory)(MachineState*, std::uint32_t pages) = nullptr;
    void* owner = nullptr;
};

/// Stands in front of a function of up to three i32. It returns the function's result, or `declined` with memory
/// unchanged, and then the module's own code runs. It must check its addresses itself.
using NativeFunction = std::int64_t (*)(const MachineState*, std::uint32_t, std::uint32_t, std::uint32_t) noexcept;
inline constexpr std::int64_t declined = -1;

/// circom's field element. Its first word holds a 32-bit value, which is the element's unless the word's top bit is
/// set.
inline constexpr std::uint32_t element_bytes = 40;

/// The functions on elements that are hot and simple enough for the translator to write out, for such short values.
enum class ShortForm : std::uint8_t { copy, is_true, to_int, add, subtract, multiply, less };

/// What a caller knows about the meaning of a module's functions.
struct Shortcuts {
    /// `one(to, from)` copies an element, and `many(to, from, count)` does the same for neighbours, first to last.
    struct Copies {
        std::uint32_t one, many;
    };

    std::map<std::uint32_t, NativeFunction> natives;
    std::map<std::uint32_t, ShortForm> short_forms;
    std::optional<Copies> copies;
};

}  // namespace millrace::wasm

#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/os/mapped_file.hpp"
#include "synth_worker/witness/wasm/byte_reader.hpp"

/// The part of WebAssembly that circom uses: integers, one memory, one table, and imported procedures.
namespace millrace::wasm {

inline constexpr std::uint64_t memory_page_bytes = 65536;
inline constexpr std::size_t max_parameters = 6;

enum class Type : std::uint8_t { none, i32, i64 };

struct Signature {
    std::array<Type, max_parameters> parameters{};
    std::uint8_t parameter_count = 0;
    Type result = Type::none;

    /// Equal for equal signatures only, and never 0.
    [[nodiscard]] std::uint32_t id() const;
};

struct Function {
    Signature signature;
    /// Its locals, then its instructions. Empty for an import.
    std::span<const std::byte> body;
};

struct DataSegment {
    std::uint32_t address = 0;
    std::span<const std::byte> bytes;
};

/// A module's sections, with every index and address in them checked. Bodies are checked as they are translated, and
/// custom sections are skipped unread.
struct Module {
    /// Faults are `Fault::input`. A module that imports its memory is given up to `memory_bytes`.
    explicit Module(MappedFile source, std::uint64_t memory_bytes = UINT32_MAX);

    /// The spans below borrow this file.
    MappedFile file;
    std::vector<Signature> signatures;
    /// Such as "runtime.exceptionHandler". They are the first of `functions`, and return nothing.
    std::vector<std::string> imports;
    std::vector<Function> functions;
    std::map<std::string, std::uint32_t, std::less<>> exports;
    std::vector<std::optional<std::uint32_t>> table;
    std::uint64_t initial_memory_bytes = 0, max_memory_bytes = 0;
    bool imports_memory = false;
    std::vector<DataSegment> data;
};

/// The type that this byte of a module stands for.
Type value_type(std::uint8_t code, const ByteReader& reader);

}  // namespace millrace::wasm

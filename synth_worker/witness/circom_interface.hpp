#pragma once

#include "synth_worker/witness/wasm/module.hpp"

namespace millrace::witness {

/// The functions through which a circom 2 module and its host talk, found by name and checked for their types.
struct CircomInterface {
    enum class Import : std::uint8_t { exception, print_error, write_message, show_value, debug };

    /// Any other module is a `Fault::input`.
    explicit CircomInterface(const wasm::Module& module);

    [[nodiscard]] bool has(Import import) const;

    /// In the module's order.
    std::vector<Import> imports;
    std::uint32_t init, get_prime, value_words, read_word, write_word, set_input, wire_count, get_wire;
    /// Early 2.0 modules have no `input_size`, and the first two releases no `input_count`.
    std::optional<std::uint32_t> input_size, input_count, message_character, shared_address, minor_version,
        patch_version;
    /// Without `input_count`: the number of inputs, as `init` has it.
    std::uint32_t inputs_by_init = 0;
};

/// The same for circom 0.5, whose modules import their memory.
struct Circom05Interface {
    enum class Import : std::uint8_t { error, log, trace };

    explicit Circom05Interface(const wasm::Module& module);

    std::vector<Import> imports;
    std::uint32_t init, wire_count, value_bytes, get_prime, find_signal, set_signal, get_wires;
};

}  // namespace millrace::witness

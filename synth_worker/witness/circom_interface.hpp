#pragma once

#include "synth_worker/witness/wasm/module.hpp"

namespace millrace::witness {

/// The functions through which a circom 2 module and its host talk, found by name and checked for their types.
struct CircomInterface {
    enum class Import : std::uint8_t { exception, print_error, write_message, show_value };

    /// Any other module is a `Fault::input`.
    explicit CircomInterface(const wasm::Module& module);

    [[nodiscard]] bool has(Import import) const;

    /// In the module's order.
    std::vector<Import> imports;
    std::uint32_t init, get_prime, value_words, read_word, write_word, set_input, input_count, wire_count, get_wire;
    /// Early 2.0 modules have no `input_size`.
    std::optional<std::uint32_t> input_size, message_character, shared_address;
};

}  // namespace millrace::witness

#pragma once

#include "common/algebra/curve_id.hpp"
#include "synth_worker/witness/wasm/machine_state.hpp"
#include "synth_worker/witness/wasm/module.hpp"

namespace millrace::witness {

/// circom starts every module with one library of field functions. These are places in it, counted after the imports.
enum class FieldFunction : std::uint32_t {
    raw_multiply = 20,
    raw_square = 21,
    raw_from_montgomery = 24,
    copy = 33,
    copy_many = 34,
    is_true = 35,
    to_long_plain = 39,
    to_int = 43,
    add = 44,
    subtract = 45,
    equal = 48,
    unequal = 49,
    greater = 50,
    greater_or_equal = 51,
    less = 52,
    less_or_equal = 53,
    multiply = 54,
    quotient = 55,
    remainder = 56,
    invert = 57,
    power = 59,
    shift_left = 68,
    shift_right = 69,
    bit_and = 71,
    bit_or = 73,
    bit_xor = 75,
};

using wasm::element_bytes;

/// Native functions for a module whose library is, instruction for instruction and constant for constant, one that we
/// know. Names play no part. Any other module gets none, and runs its own code.
wasm::Shortcuts field_shortcuts(const wasm::Module& module);

/// Each gives the value that the library's function gives, though not always in the same one of an element's forms.
std::map<FieldFunction, wasm::NativeFunction> native_field_functions(CurveId curve);

}  // namespace millrace::witness

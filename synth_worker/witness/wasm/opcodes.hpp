#pragma once

#include <cstdint>

/// WebAssembly's opcodes. Of a family, only the first and the last are named.
namespace millrace::wasm::op {

inline constexpr std::uint8_t unreachable = 0x00, nop = 0x01, block = 0x02, loop = 0x03, if_ = 0x04, else_ = 0x05;
inline constexpr std::uint8_t end = 0x0b, br = 0x0c, br_if = 0x0d, br_table = 0x0e, return_ = 0x0f;
inline constexpr std::uint8_t call = 0x10, call_indirect = 0x11, drop = 0x1a, select = 0x1b;
inline constexpr std::uint8_t local_get = 0x20, local_set = 0x21, local_tee = 0x22;
inline constexpr std::uint8_t i32_load = 0x28, i32_store = 0x36, i64_store32 = 0x3e;
inline constexpr std::uint8_t memory_size = 0x3f, memory_grow = 0x40, i32_const = 0x41, i64_const = 0x42;
inline constexpr std::uint8_t i32_eqz = 0x45, i32_eq = 0x46, i32_ge_u = 0x4f;
inline constexpr std::uint8_t i64_eqz = 0x50, i64_eq = 0x51, i64_ge_u = 0x5a;
inline constexpr std::uint8_t i32_add = 0x6a, i32_mul = 0x6c, i32_rotr = 0x78, i64_add = 0x7c, i64_rotr = 0x8a;
inline constexpr std::uint8_t i32_wrap_i64 = 0xa7, i64_extend_i32_s = 0xac, i64_extend_i32_u = 0xad;
inline constexpr std::uint8_t i32_extend8_s = 0xc0, i64_extend32_s = 0xc4;

/// In the order of their opcodes, from `i32_add` or `i64_add`.
enum class Arithmetic : std::uint8_t {
    add,
    sub,
    mul,
    div_s,
    div_u,
    rem_s,
    rem_u,
    and_,
    or_,
    xor_,
    shl,
    shr_s,
    shr_u,
    rotl,
    rotr
};

/// In the order of their opcodes, from `i32_eq` or `i64_eq`.
enum class Comparison : std::uint8_t { eq, ne, lt_s, lt_u, gt_s, gt_u, le_s, le_u, ge_s, ge_u };

}  // namespace millrace::wasm::op

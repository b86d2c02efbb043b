#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "common/base/error.hpp"

namespace millrace::wasm {

/// Reads WebAssembly's encodings from a part of a file. Whatever runs past its end is a `Fault::input`.
class ByteReader {
public:
    /// `name` is for messages, and must outlive the reader.
    ByteReader(std::span<const std::byte> bytes, std::string_view name) : bytes_(bytes), name_(name) {}

    [[nodiscard]] bool at_end() const { return bytes_.empty(); }
    [[nodiscard]] std::span<const std::byte> rest() const { return bytes_; }

    std::span<const std::byte> take(std::size_t count) {
        if (count > bytes_.size()) invalid("it is truncated");
        const auto taken = bytes_.first(count);
        bytes_ = bytes_.subspan(count);
        return taken;
    }

    std::uint8_t byte() { return static_cast<std::uint8_t>(take(1)[0]); }

    std::uint32_t number() {
        const std::uint64_t value = leb128(5, false);
        if (value > UINT32_MAX) invalid("a number is too large");
        return value;
    }

    std::uint32_t constant32() { return leb128(5, true); }
    std::uint64_t constant64() { return leb128(10, true); }

    /// A number that must be below `count`.
    std::uint32_t index(std::size_t count) {
        const std::uint32_t value = number();
        if (value >= count) invalid("an index is out of range");
        return value;
    }

    /// As many bytes as the number before them says.
    ByteReader part() { return {take(number()), name_}; }

    std::string_view text() {
        const auto bytes = take(number());
        return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
    }

    [[noreturn]] void invalid(std::string_view cause) const {
        fail(Fault::input, "{} is not a valid WebAssembly module: {}", name_, cause);
    }

    /// For what WebAssembly allows and circom never writes.
    [[noreturn]] void foreign(std::string_view feature) const {
        fail(Fault::input, "{} is not a witness generator from circom: it has {}", name_, feature);
    }

private:
    [[gnu::always_inline]] std::uint64_t leb128(unsigned max_bytes, bool is_signed) {
        std::uint64_t value = 0;
        for (unsigned shift = 0; shift < 7 * max_bytes; shift += 7) {
            const std::uint64_t next = byte();
            value |= (next & 0x7f) << shift;
            if (next >= 0x80) continue;
            return is_signed && next >= 0x40 && shift + 7 < 64 ? value | UINT64_MAX << (shift + 7) : value;
        }
        invalid("a number is too long");
    }

    std::span<const std::byte> bytes_;
    std::string_view name_;
};

}  // namespace millrace::wasm

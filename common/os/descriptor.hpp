#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>

#include "common/base/error.hpp"

namespace millrace {

/// An open file descriptor, or none. Dropping it closes it.
class Descriptor {
public:
    Descriptor() = default;
    /// Takes over `number`; a negative one gives an empty descriptor.
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
    Descriptor& operator=(Descriptor&& other) noexcept;
    ~Descriptor() { reset(); }

    /// A close-on-exec copy of a descriptor that someone else owns.
    static Descriptor duplicate_of(int number);

    [[nodiscard]] int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }
    [[nodiscard]] Descriptor duplicate() const { return duplicate_of(number_); }

    [[nodiscard]] int release() { return std::exchange(number_, -1); }
    void reset();

private:
    int number_ = -1;
};

/// Throws "cannot ACTION SUBJECT: " and errno's text. ENOMEM is always `Fault::memory`.
[[noreturn]] void fail_with_errno(Fault fault, std::string_view action, std::string_view subject);

/// Writes everything, or returns false with errno set.
[[nodiscard]] bool write_fully(int descriptor, std::span<const std::byte> bytes);
[[nodiscard]] bool write_fully_at(int descriptor, std::span<const std::byte> bytes, std::uint64_t offset);

}  // namespace millrace

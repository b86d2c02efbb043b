#pragma once

#include <cstdint>
#include <span>

#include "common/base/check.hpp"
#include "common/segment/partition_view.hpp"

namespace millrace {

/// Collects up to `block_elements` values in packed form. At 132 KiB it fits a stack, and small values touch only
/// 4 KiB of it.
class BlockBuilder {
public:
    /// The largest magnitude that a byte holds.
    static constexpr std::int64_t max_narrow = 127;

    explicit BlockBuilder(const Scalar& modulus) : modulus_(modulus) {}

    /// `value` must be below the modulus.
    void add(const Scalar& value) {
        if (fits_a_byte(value)) return add_byte(static_cast<std::int8_t>(value.limb[0]));
        // The low limbs' difference rules out nearly every wide value without a full subtraction.
        if (const Limb gap = modulus_.limb[0] - value.limb[0]; gap <= max_narrow && fits_a_byte(modulus_ - value)) {
            return add_byte(static_cast<std::int8_t>(-gap));
        }
        add_byte(wide_marker);
        wide_[wide_count_++] = value;
    }

    /// Adds `value` modulo r.
    void add_integer(std::int64_t value) {
        if (value >= -max_narrow && value <= max_narrow) return add_byte(static_cast<std::int8_t>(value));
        add_byte(wide_marker);
        wide_[wide_count_++] = scalar_of(value, modulus_);
    }

    [[nodiscard]] const Scalar& modulus() const { return modulus_; }
    [[nodiscard]] std::span<const std::int8_t> bytes() const { return {bytes_, count_}; }
    [[nodiscard]] std::span<const Scalar> wide() const { return {wide_, wide_count_}; }

    static Scalar scalar_of(std::int64_t value, const Scalar& modulus) {
        const auto bits = static_cast<Limb>(value);
        return value >= 0 ? Scalar{bits} : modulus - Scalar{-bits};
    }

private:
    static bool fits_a_byte(const Scalar& value) {
        return (value.limb[0] >> 7 | value.limb[1] | value.limb[2] | value.limb[3]) == 0;
    }

    void add_byte(std::int8_t byte) {
        MILLRACE_DEBUG_CHECK(count_ < block_elements);
        bytes_[count_++] = byte;
    }

    Scalar modulus_;
    std::uint32_t count_ = 0;
    std::uint32_t wide_count_ = 0;
    std::int8_t bytes_[block_elements];
    Scalar wide_[block_elements];
};

/// How many blocks a vector of `size` elements has, and how many elements one of them has.
constexpr std::uint64_t block_count(std::uint64_t size) { return (size + block_elements - 1) / block_elements; }
constexpr std::uint32_t block_size(std::uint64_t size, std::uint64_t index) {
    const std::uint64_t rest = size - index * block_elements;
    return rest < block_elements ? static_cast<std::uint32_t>(rest) : block_elements;
}

}  // namespace millrace

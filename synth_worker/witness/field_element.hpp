#pragma once

#include <cstring>

#include "common/algebra/bigint.hpp"

namespace millrace::witness {

/// A field element in a module's memory, at any alignment: a short value, flags, and a long value. A short element may
/// also have the Montgomery flag, and then its long value is the same number in that form.
template <class Fr>
class FieldElement {
public:
    explicit FieldElement(std::byte* bytes) : bytes_(bytes) {}

    [[nodiscard]] bool is_short() const { return (read<std::uint32_t>(4) & long_flag) == 0; }
    [[nodiscard]] bool has_montgomery() const { return (read<std::uint32_t>(4) & montgomery_flag) != 0; }
    [[nodiscard]] bool is_long_montgomery() const { return !is_short() && has_montgomery(); }
    [[nodiscard]] std::int64_t short_value() const { return read<std::int32_t>(0); }
    /// Reads word by word, as the value was written: a wider load would stall waiting for those stores.
    [[nodiscard]] Scalar long_value() const {
        return {{read<Limb>(8), read<Limb>(16), read<Limb>(24), read<Limb>(32)}};
    }

    /// False for bytes that no field function wrote, which must not enter arithmetic.
    [[nodiscard]] bool is_reduced() const { return (is_short() && !has_montgomery()) || long_value() < Fr::modulus(); }

    [[nodiscard]] Scalar plain() const {
        if (is_short()) return residue(short_value());
        return has_montgomery() ? Fr{long_value()}.to_int() : long_value();
    }

    [[nodiscard]] Fr montgomery() const { return has_montgomery() ? Fr{long_value()} : Fr::from_int(plain()); }

    void set_integer(std::int64_t value) const {
        if (value != static_cast<std::int32_t>(value)) return set_long_plain(residue(value));
        write(0, std::uint64_t{static_cast<std::uint32_t>(value)});
    }

    /// Stores the short form if the value fits, which keeps later operations on it quick.
    void set_plain(const Scalar& value) const {
        if ((value.limb[0] >> 31 | value.limb[1] | value.limb[2] | value.limb[3]) != 0) return set_long_plain(value);
        write(0, value.limb[0]);
    }

    void set_long_plain(const Scalar& value) const { set_long(long_flag, value); }
    void set_montgomery(const Fr& value) const { set_long(long_flag | montgomery_flag, value.montgomery); }

private:
    static constexpr std::uint32_t long_flag = 1U << 31, montgomery_flag = 1U << 30;

    static Scalar residue(std::int64_t value) {
        const auto bits = static_cast<Limb>(value);
        return value >= 0 ? Scalar{bits} : Fr::modulus() - Scalar{-bits};
    }

    void set_long(std::uint64_t flags, const Scalar& value) const {
        write(0, flags << 32);
        MILLRACE_UNROLL
        for (std::size_t i = 0; i < 4; ++i) write(8 + 8 * i, value.limb[i]);
    }

    template <class T>
    [[nodiscard]] T read(std::size_t offset) const {
        T value;
        std::memcpy(&value, bytes_ + offset, sizeof(T));
        return value;
    }

    template <class T>
    void write(std::size_t offset, const T& value) const {
        std::memcpy(bytes_ + offset, &value, sizeof(T));
    }

    std::byte* bytes_;
};

}  // namespace millrace::witness

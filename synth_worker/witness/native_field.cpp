#include <algorithm>
#include <functional>

#include <bit>
#include <vector>
#include "common/algebra/curves.hpp"
#include "synth_worker/witness/field_element.hpp"
#include "synth_worker/witness/field_library.hpp"

namespace millrace::witness {
namespace {

using Address = std::uint32_t;
using State = const wasm::MachineState*;
using wasm::declined;

bool inside(State state, Address highest, std::uint64_t bytes = element_bytes) {
    return highest + bytes <= state->memory_bytes;
}

/// The library copies first to last, so a target that overlaps the source from above is left to it.
std::int64_t copy_many(State state, Address to, Address from, std::uint32_t count) noexcept {
    const std::uint64_t bytes = std::uint64_t{count} * element_bytes;
    if (!inside(state, std::max(to, from), bytes) || (to > from && to - from < bytes)) return declined;
    std::memmove(state->memory + to, state->memory + from, bytes);
    return 0;
}

template <class Fr>
struct NativeField {
    using Element = FieldElement<Fr>;

    // An operation has a form for two short values, and one for any two elements. Either may say no by returning false.

    template <class Operator>
    struct Linear {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            result.set_integer(Operator{}(a, b));
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            if (a.is_long_montgomery() || b.is_long_montgomery()) {
                result.set_montgomery(Operator{}(a.montgomery(), b.montgomery()));
            } else {  // Sums do not care about the form.
                result.set_plain(Operator{}(Fr{a.plain()}, Fr{b.plain()}).montgomery);
            }
            return true;
        }
    };

    struct Product {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            result.set_integer(a * b);
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            if (!a.has_montgomery() || (a.is_short() && b.is_long_montgomery())) std::swap(a, b);
            if (a.is_long_montgomery() && b.has_montgomery()) {
                result.set_montgomery(a.montgomery() * b.montgomery());
            } else {  // With one factor in Montgomery form, the product is plain.
                result.set_plain((a.montgomery() * Fr{b.plain()}).montgomery);
            }
            return true;
        }
    };

    template <bool wanted>
    struct Equality {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            result.set_integer((a == b) == wanted);
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            const bool both_montgomery = a.has_montgomery() && b.has_montgomery();
            result.set_integer((both_montgomery ? a.long_value() == b.long_value() : a.plain() == b.plain()) == wanted);
            return true;
        }
    };

    /// circom takes the upper half of the field for negative numbers.
    template <class Operator>
    struct Order {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            result.set_integer(Operator{}(a, b));
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            constexpr Fr half{Fr::modulus() >> 1};
            const Scalar left = (Fr{a.plain()} + half).montgomery, right = (Fr{b.plain()} + half).montgomery;
            return on_short(result, right < left, left < right);
        }
    };

    template <class Operator>
    struct Bitwise {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            if (a < 0 || b < 0) return false;
            result.set_integer(Operator{}(a, b));
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            Scalar value = a.plain();
            const Scalar other = b.plain();
            for (std::size_t i = 0; i < 4; ++i) value.limb[i] = Operator{}(value.limb[i], other.limb[i]);
            if (!(value < Fr::modulus())) value.subtract(Fr::modulus());
            result.set_plain(value);
            return true;
        }
    };

    template <class Operator>
    struct Division {
        static bool on_short(Element result, std::int64_t a, std::int64_t b) {
            if (a < 0 || b <= 0) return false;
            result.set_integer(Operator{}(a, b));
            return true;
        }
        static bool on_any(Element, Element, Element) { return false; }
    };

    struct ShiftLeft {
        static bool on_short(Element result, std::int64_t a, std::int64_t count) {
            if (a < 0 || count < 0 || count > 32) return false;
            result.set_integer(a << count);
            return true;
        }
        static bool on_any(Element, Element, Element) { return false; }
    };

    struct ShiftRight {
        static bool on_short(Element result, std::int64_t a, std::int64_t count) {
            if (a < 0 || count < 0) return false;
            result.set_integer(a >> std::min<std::int64_t>(count, 32));
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            const Scalar count = b.plain();
            if (!(count < Scalar{Fr::bits})) return false;
            const Scalar value = a.plain();
            const std::size_t words = count.limb[0] / 64;
            Scalar shifted{};
            for (std::size_t i = words; i < 4; ++i) {
                const DoubleLimb pair = DoubleLimb{i < 3 ? value.limb[i + 1] : 0} << 64 | value.limb[i];
                shifted.limb[i - words] = static_cast<Limb>(pair >> count.limb[0] % 64);
            }
            result.set_plain(shifted);
            return true;
        }
    };

    /// The library squares 256 times for any exponent, and circuits mostly ask for small powers of two.
    struct Power {
        static bool on_short(Element result, std::int64_t a, std::int64_t exponent) {
            if (a < 0 || exponent < 0 || std::bit_width(static_cast<std::uint64_t>(a >> 1) * 2) * exponent > 62)
                return false;
            std::int64_t value = a == 0 && exponent > 0 ? 0 : 1;
            for (; a > 1 && exponent > 0; --exponent) value *= a;
            result.set_integer(value);
            return true;
        }
        static bool on_any(Element result, Element a, Element b) {
            result.set_montgomery(power(a.montgomery(), b.plain()));
            return true;
        }
    };

    /// Not inlined, so that the short form needs no stack frame.
    template <class Operation>
    [[gnu::noinline]] static std::int64_t binary_on_any(Element result, Element a, Element b) {
        return a.is_reduced() && b.is_reduced() && Operation::on_any(result, a, b) ? 0 : declined;
    }

    template <class Operation>
    static std::int64_t binary(State state, Address to, Address left, Address right) noexcept {
        if (!inside(state, std::max({to, left, right}))) return declined;
        const Element result(state->memory + to), a(state->memory + left), b(state->memory + right);
        if (a.is_short() && b.is_short() && Operation::on_short(result, a.short_value(), b.short_value())) return 0;
        return binary_on_any<Operation>(result, a, b);
    }

    /// The library writes its result while it still reads the operands, so it keeps any overlap.
    static std::int64_t raise(State state, Address to, Address base, Address exponent) noexcept {
        return to == base || to == exponent ? declined : binary<Power>(state, to, base, exponent);
    }

    /// Comparisons of indices invert the same few values again and again.
    static Fr remembered_inverse(const Fr& value) {
        constexpr std::size_t slots = 2048;
        thread_local std::vector<std::pair<Fr, Fr>> known(slots);
        auto& [last, inverse] = known[value.montgomery.limb[1] % slots];
        if (last != value) inverse = (last = value).inverse();
        return inverse;
    }

    static std::int64_t is_true(State state, Address at, Address, Address) noexcept {
        if (!inside(state, at)) return declined;
        const Element a(state->memory + at);
        return a.is_short() ? a.short_value() != 0 : !a.long_value().is_zero();
    }

    static std::int64_t to_long_plain(State state, Address at, Address, Address) noexcept {
        if (!inside(state, at)) return declined;
        const Element a(state->memory + at);
        if (!a.is_reduced()) return declined;
        a.set_long_plain(a.plain());
        return 0;
    }

    static std::int64_t invert(State state, Address to, Address from, Address) noexcept {
        if (!inside(state, std::max(to, from))) return declined;
        const Element a(state->memory + from);
        if (!a.is_reduced()) return declined;
        Element(state->memory + to).set_montgomery(remembered_inverse(a.montgomery()));
        return 0;
    }

    // These work on bare 32-byte values, for what the library still does itself, and take the result last.

    static bool read_raw(State state, Address at, Fr& value) {
        if (!inside(state, at, sizeof(Fr))) return false;
        std::memcpy(&value, state->memory + at, sizeof(Fr));
        return value.is_reduced();
    }

    static std::int64_t write_raw(State state, Address at, const Scalar& value) {
        if (!inside(state, at, sizeof(Scalar))) return declined;
        std::memcpy(state->memory + at, &value, sizeof(Scalar));
        return 0;
    }

    static std::int64_t raw_multiply(State state, Address left, Address right, Address to) noexcept {
        Fr a, b;
        return read_raw(state, left, a) && read_raw(state, right, b) ? write_raw(state, to, (a * b).montgomery)
                                                                     : declined;
    }

    static std::int64_t raw_square(State state, Address from, Address to, Address) noexcept {
        return raw_multiply(state, from, from, to);
    }

    static std::int64_t raw_from_montgomery(State state, Address from, Address to, Address) noexcept {
        Fr a;
        return read_raw(state, from, a) ? write_raw(state, to, a.to_int()) : declined;
    }

    static std::map<FieldFunction, wasm::NativeFunction> functions() {
        return {{FieldFunction::raw_multiply, raw_multiply},
                {FieldFunction::raw_square, raw_square},
                {FieldFunction::raw_from_montgomery, raw_from_montgomery},
                {FieldFunction::copy_many, copy_many},
                {FieldFunction::is_true, is_true},
                {FieldFunction::to_long_plain, to_long_plain},
                {FieldFunction::add, binary<Linear<std::plus<>>>},
                {FieldFunction::subtract, binary<Linear<std::minus<>>>},
                {FieldFunction::equal, binary<Equality<true>>},
                {FieldFunction::unequal, binary<Equality<false>>},
                {FieldFunction::greater, binary<Order<std::greater<>>>},
                {FieldFunction::greater_or_equal, binary<Order<std::greater_equal<>>>},
                {FieldFunction::less, binary<Order<std::less<>>>},
                {FieldFunction::less_or_equal, binary<Order<std::less_equal<>>>},
                {FieldFunction::multiply, binary<Product>},
                {FieldFunction::quotient, binary<Division<std::divides<>>>},
                {FieldFunction::remainder, binary<Division<std::modulus<>>>},
                {FieldFunction::invert, invert},
                {FieldFunction::power, raise},
                {FieldFunction::shift_left, binary<ShiftLeft>},
                {FieldFunction::shift_right, binary<ShiftRight>},
                {FieldFunction::bit_and, binary<Bitwise<std::bit_and<>>>},
                {FieldFunction::bit_or, binary<Bitwise<std::bit_or<>>>},
                {FieldFunction::bit_xor, binary<Bitwise<std::bit_xor<>>>}};
    }
};

}  // namespace

std::map<FieldFunction, wasm::NativeFunction> native_field_functions(CurveId curve) {
    return curve == CurveId::bn254 ? NativeField<Bn254::Fr>::functions() : NativeField<Bls12381::Fr>::functions();
}

}  // namespace millrace::witness

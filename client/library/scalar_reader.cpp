#include "client/library/scalar_reader.hpp"

#include <array>

#include "client/library/arguments.hpp"
#include "common/algebra/curves.hpp"
#include "common/formats/primes.hpp"

namespace millrace::library {
namespace {

/// The Montgomery forms of the integers that fit a byte. Nearly all of a Filecoin partition is such values, and a
/// look-up has neither a multiplication nor a branch on which of them it is.
template <class Fr>
class SmallValues {
public:
    struct Entry {
        Scalar montgomery{}, plain{};
        std::int8_t value = 0;
    };

    /// If two values share a slot, the smaller keeps it and the other takes the slow path.
    SmallValues() {
        for (std::int64_t magnitude = BlockBuilder::max_narrow; magnitude >= 0; --magnitude) {
            for (const std::int64_t value : {-magnitude, magnitude}) {
                const Scalar plain = BlockBuilder::scalar_of(value, Fr::modulus());
                const Scalar montgomery = Fr::from_int(plain).montgomery;
                entries_[slot_of(montgomery)] = {montgomery, plain, static_cast<std::int8_t>(value)};
            }
        }
    }

    [[nodiscard]] const Entry* find(const Scalar& montgomery) const {
        const Entry& entry = entries_[slot_of(montgomery)];
        Limb difference = 0;
#pragma GCC unroll 4
        for (std::size_t index = 0; index < 4; ++index)
            difference |= entry.montgomery.limb[index] ^ montgomery.limb[index];
        return difference == 0 ? &entry : nullptr;
    }

private:
    static constexpr unsigned slot_bits = 11;

    static std::size_t slot_of(const Scalar& montgomery) { return montgomery.limb[1] >> (64 - slot_bits); }

    std::array<Entry, 1U << slot_bits> entries_;
};

template <class Fr>
const SmallValues<Fr>& small_values() {
    static const SmallValues<Fr> table;
    return table;
}

struct ToPlain {
    Scalar* next;

    void add(const Scalar& plain) { *next++ = plain; }
    void add_small(const Scalar& plain, std::int8_t /*value*/) { add(plain); }
};

struct ToBlock {
    BlockBuilder* block;

    void add(const Scalar& plain) const { block->add(plain); }
    void add_small(const Scalar& /*plain*/, std::int8_t value) const { block->add_integer(value); }
};

}  // namespace

ScalarReader::ScalarReader(CurveId curve, std::int64_t form)
    : curve_(curve),
      montgomery_(read_choice(form, MILLRACE_SCALARS_MONTGOMERY, "scalars") == MILLRACE_SCALARS_MONTGOMERY),
      modulus_(scalar_modulus(curve)) {}

template <class Sink>
std::optional<std::size_t> ScalarReader::read(const std::byte* values, std::size_t count, Sink sink) const {
    return with_curve(curve_, [&]<class Curve>(Curve) -> std::optional<std::size_t> {
        using Fr = typename Curve::Fr;
        const auto* const table = montgomery_ ? &small_values<Fr>() : nullptr;
        for (std::size_t index = 0; index < count; ++index) {
            Scalar value;
            std::memcpy(&value, values + index * sizeof(Scalar), sizeof(Scalar));
            if (const auto* small = table != nullptr ? table->find(value) : nullptr) {
                sink.add_small(small->plain, small->value);
            } else if (value < Fr::modulus()) {
                sink.add(table != nullptr ? Fr{value}.to_int() : value);
            } else {
                return index;
            }
        }
        return std::nullopt;
    });
}

Scalar ScalarReader::in_callers_form(const Scalar& plain) const {
    return montgomery_ ? with_curve(curve_, [&]<class Curve>(Curve) { return Curve::Fr::from_int(plain).montgomery; })
                       : plain;
}

std::optional<std::size_t> ScalarReader::convert(const std::byte* values, std::span<Scalar> plain) const {
    return read(values, plain.size(), ToPlain{plain.data()});
}

std::optional<std::size_t> ScalarReader::pack(const std::byte* values, std::size_t count, BlockBuilder& block) const {
    return read(values, count, ToBlock{&block});
}

}  // namespace millrace::library

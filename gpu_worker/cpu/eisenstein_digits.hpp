#pragma once

#include <algorithm>
#include <array>

#include "common/algebra/endomorphism.hpp"
#include "common/base/check.hpp"

namespace millrace {

/// A scalar as a sum of digits times powers of two, where each digit is one of eight small Eisenstein integers times
/// one of the six units. Units cost a point almost nothing, and only three positions in ten have a digit.
class EisensteinDigits {
public:
    static constexpr unsigned table_size = 8;

    /// Plus or minus w^turns times an entry of the table.
    struct Digit {
        std::uint8_t entry, turns;
        bool negated, is_present;
    };

    /// Entry 0 is 1, and entry i + 1 is the sum of these: an earlier entry, and a unit.
    struct Step {
        std::uint8_t entry;
        Digit unit;
    };

    /// They give 2 + w, 3 + w, 3 + 2w, 3, 4 + w, 4 + 3w and 5 + 2w, since 1 + w is -w^2.
    static constexpr Step steps[table_size - 1] = {
        {0, {0, 2, true, true}},  {1, {0, 0, false, true}}, {1, {0, 2, true, true}}, {2, {0, 1, true, true}},
        {2, {0, 0, false, true}}, {3, {0, 2, true, true}},  {5, {0, 2, true, true}}};

    void recode(EisensteinInteger scalar) {
        static const std::array<Residue, 64> residues = list_residues();
        last_entry_ = 0;
        for (length_ = 0; scalar.first != 0 || scalar.second != 0; scalar = {scalar.first >> 1, scalar.second >> 1}) {
            const Residue& residue = residues[index_of(scalar)];
            digits_[length_++] = residue.digit;
            last_entry_ = std::max(last_entry_, residue.digit.entry);
            scalar = {scalar.first - residue.value.first, scalar.second - residue.value.second};
        }
    }

    [[nodiscard]] Digit at(unsigned position) const { return position < length_ ? digits_[position] : Digit{}; }
    [[nodiscard]] unsigned length() const { return length_; }
    /// No digit needs a later entry.
    [[nodiscard]] unsigned last_entry() const { return last_entry_; }

private:
    struct Residue {
        Digit digit;
        EisensteinInteger value;
    };

    static std::size_t index_of(const EisensteinInteger& value) { return (value.first & 7) * 8 + (value.second & 7); }

    static EisensteinInteger times_unit(EisensteinInteger value, const Digit& unit) {
        for (unsigned turn = 0; turn < unit.turns; ++turn) value = {-value.second, value.first - value.second};
        return unit.negated ? EisensteinInteger{-value.first, -value.second} : value;
    }

    /// Modulo 8, each integer that 2 does not divide is exactly one digit.
    static std::array<Residue, 64> list_residues() {
        std::array<Residue, 64> residues{};
        EisensteinInteger table[table_size] = {{1, 0}};
        for (std::uint8_t entry = 0; entry < table_size; ++entry) {
            if (entry > 0) {
                const Step& step = steps[entry - 1];
                const EisensteinInteger unit = times_unit({1, 0}, step.unit);
                table[entry] = {table[step.entry].first + unit.first, table[step.entry].second + unit.second};
            }
            for (unsigned unit = 0; unit < 6; ++unit) {
                const Digit digit{entry, static_cast<std::uint8_t>(unit / 2), unit % 2 == 1, true};
                const EisensteinInteger value = times_unit(table[entry], digit);
                MILLRACE_CHECK(!residues[index_of(value)].digit.is_present);
                residues[index_of(value)] = {digit, value};
            }
        }
        return residues;
    }

    /// Each digit shrinks the rest eightfold, but for its own size; so the last few may overshoot 127 bits.
    std::array<Digit, 136> digits_;
    unsigned length_ = 0;
    std::uint8_t last_entry_ = 0;
};

}  // namespace millrace

#include "common/filecoin/poseidon/program.hpp"

#include <algorithm>

namespace millrace::filecoin {
namespace {

/// Rewrites the definition's forms over a program's indices, as dense rows with the constant last.
class Shortener {
public:
    explicit Shortener(const PoseidonDefinition& definition) : definition_(definition) {}

    /// `known` S-boxes come before the form.
    [[nodiscard]] AffineForm shorten(const AffineForm& form, unsigned known) const {
        const unsigned width = definition_.arity + 1;
        Dense row = dense(form);
        if (form.terms.size() >= 2 * width) {
            const unsigned end = std::min(known, definition_.first_partial() + definition_.partial_rounds);
            eliminate_before(end - width, end, row);
        }
        AffineForm result{.constant = row.back()};
        for (std::size_t index = 0; index + 1 < row.size(); ++index) {
            if (!row[index].is_zero()) result.terms.push_back({static_cast<std::uint16_t>(index), row[index]});
        }
        MILLRACE_CHECK(result.terms.size() < 2 * width);
        return result;
    }

private:
    using Dense = std::vector<Fr>;

    [[nodiscard]] std::size_t input_index(std::size_t sbox) const { return definition_.arity + 2 * sbox; }

    [[nodiscard]] Dense dense(const AffineForm& form) const {
        Dense row(input_index(definition_.sboxes.size()) + 1);
        row.back() = form.constant;
        for (const auto& [index, weight] : form.terms)
            row[index < definition_.arity ? index : input_index(index - definition_.arity) + 1] = weight;
        return row;
    }

    /// Takes the outputs of the S-boxes before `first` out of `row`. Each S-box after `first` and before `end` gives
    /// an equation to do it with: its form, less its input, is zero.
    void eliminate_before(unsigned first, unsigned end, Dense& row) const {
        std::vector<Dense> rows;
        for (unsigned sbox = first + 1; sbox < end; ++sbox)
            rows.emplace_back(dense(definition_.sboxes[sbox].input))[input_index(sbox)] = -Fr::one();
        rows.push_back(std::move(row));
        for (auto equation = rows.begin(); equation + 1 != rows.end(); ++equation) {
            const std::size_t pivot =
                std::find_if(equation->begin(), equation->end(), [](const Fr& each) { return !each.is_zero(); }) -
                equation->begin();
            MILLRACE_CHECK(pivot < input_index(first));
            const Fr inverse = (*equation)[pivot].inverse();
            for (auto later = equation + 1; later != rows.end(); ++later) {
                const Fr factor = (*later)[pivot] * inverse;
                for (std::size_t index = pivot; index < later->size(); ++index) {
                    if (!(*equation)[index].is_zero()) (*later)[index] -= factor * (*equation)[index];
                }
            }
        }
        row = std::move(rows.back());
    }

    const PoseidonDefinition& definition_;
};

}  // namespace

PoseidonDefinition shortened(const PoseidonDefinition& definition) {
    const Shortener shortener(definition);
    PoseidonDefinition program = definition;
    for (unsigned sbox = 0; sbox < program.sboxes.size(); ++sbox)
        program.sboxes[sbox].input = shortener.shorten(definition.sboxes[sbox].input, sbox);
    program.digest = shortener.shorten(definition.digest, program.sboxes.size());
    return program;
}

LaneProgramStorage::LaneProgramStorage(const PoseidonDefinition& program, unsigned limb_bits, unsigned limb_count)
    : arity_(program.arity) {
    const Fr radix = power(Fr::from_u64(2), limb_bits * limb_count);
    const auto add_number = [&](const Fr& number) {
        const Scalar plain = number.to_int();
        for (unsigned limb = 0; limb < limb_count; ++limb) numbers_.push_back(plain.bits(limb * limb_bits, limb_bits));
    };
    const auto add_form = [&](const AffineForm& form, const Fr& key) {
        term_counts_.push_back(static_cast<std::uint16_t>(form.terms.size()));
        for (const auto& [index, weight] : form.terms) {
            indices_.push_back(index);
            add_number(weight * radix * radix);
        }
        add_number(form.constant * radix);
        add_number(key);
    };
    for (const auto& [input, key] : program.sboxes) add_form(input, key);
    add_form(program.digest, {});
}

}  // namespace millrace::filecoin

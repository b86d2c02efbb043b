#include "synth_worker/filecoin/plain/system.hpp"

#include <algorithm>

namespace millrace::filecoin {
namespace {

void merge_terms(const PlainSystem::Sum& sum, std::vector<Term>& merged) {
    merged.assign(sum.terms.begin(), sum.terms.end());
    std::sort(merged.begin(), merged.end(), [](const Term& left, const Term& right) { return left.wire < right.wire; });
    for (std::size_t i = 1; i < merged.size(); ++i) {
        if (merged[i].wire != merged[i - 1].wire) continue;
        merged[i].coefficient =
            (Element{merged[i].coefficient} + Element{std::exchange(merged[i - 1].coefficient, {})}).plain;
    }
    std::erase_if(merged, [](const Term& term) { return term.coefficient.is_zero(); });
}

}  // namespace

PlainSystem::Sum operator+(PlainSystem::Sum left, const PlainSystem::Sum& right) {
    left.terms.insert(left.terms.end(), right.terms.begin(), right.terms.end());
    return left;
}

PlainSystem::Sum operator-(PlainSystem::Sum left, const PlainSystem::Sum& right) {
    for (const Term& term : right.terms) left.add(term.wire, Element{} - Element{term.coefficient});
    return left;
}

PlainSystem::Sum operator*(const Element& factor, PlainSystem::Sum sum) {
    for (Term& term : sum.terms) term.coefficient = (factor * Element{term.coefficient}).plain;
    return sum;
}

PlainSystem::Num PlainSystem::allocate(const Element& value) {
    if (sinks_.on_value) sinks_.on_value(value);
    return {wires_++, value};
}

PlainSystem::Num PlainSystem::input() {
    MILLRACE_CHECK(used_inputs_ < inputs_.size());
    ++used_inputs_;
    return {used_inputs_, inputs_[used_inputs_ - 1]};
}

void PlainSystem::enforce(const Sum& a, const Sum& b, const Sum& c) {
    if (!sinks_.on_row) return;
    merge_terms(a, row_.a);
    merge_terms(b, row_.b);
    merge_terms(c, row_.c);
    sinks_.on_row(row_);
}

}  // namespace millrace::filecoin

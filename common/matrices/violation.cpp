#include "common/matrices/violation.hpp"

#include <map>

#include <fmt/format.h>
#include "common/algebra/curves.hpp"
#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/formats/snarkjs/symbols.hpp"
#include "common/formats/snarkjs/wtns.hpp"

namespace millrace {
namespace {

template <class Fr>
std::optional<Violation> find_in(const MappedFile& r1cs, const MappedFile& file, const Witness& witness,
                                 const std::function<void(std::uint64_t, const Constraint&)>& visit) {
    for (std::uint64_t wire = 0; wire < witness.values.size(); ++wire) {
        if (!Fr{witness.values[wire]}.is_reduced()) fail_as_unreduced(file, wire, witness.curve);
    }
    // A product of two plain values is theirs divided by R; `from_int` multiplies by R.
    const auto evaluate = [&](const std::vector<Term>& terms) {
        Fr sum = Fr::zero();
        for (const Term& term : terms) sum += Fr{term.coefficient} * Fr{witness.values[term.wire]};
        return Fr::from_int(Fr::from_int(sum.montgomery).montgomery);
    };
    std::optional<Violation> violation;
    for_each_constraint(r1cs, [&](std::uint64_t index, const Constraint& constraint) {
        if (visit) visit(index, constraint);
        if (evaluate(constraint.a) * evaluate(constraint.b) == evaluate(constraint.c)) return;
        if (!violation) violation = {index, 0, constraint};
        ++violation->count;
    });
    return violation;
}

/// The compiler merges signals that are equal, so a wire may have several names. The first is the outermost.
std::string signals_of(const Constraint& constraint, const MappedFile& symbols) {
    constexpr std::size_t most_named = 12, max_name_bytes = 200;
    std::map<std::uint64_t, std::string> names;
    for (const auto* terms : {&constraint.a, &constraint.b, &constraint.c}) {
        for (const Term& term : *terms) names.try_emplace(term.wire);
    }
    names.erase(0);
    for_each_symbol(symbols, [&](std::optional<std::uint64_t> wire, std::string_view name) {
        if (const auto found = names.find(wire.value_or(0)); found != names.end() && found->second.empty())
            found->second = printable(name.substr(0, max_name_bytes));
    });
    std::vector<std::string> listed;
    for (const auto& [wire, name] : names) {
        if (listed.size() < most_named) listed.push_back(name.empty() ? fmt::format("wire {}", wire) : name);
    }
    return fmt::format(" Its signals are {}{}.", fmt::join(listed, ", "),
                       listed.size() < names.size() ? fmt::format(" and {} more", names.size() - listed.size()) : "");
}

}  // namespace

std::string Violation::describe(const MappedFile& r1cs, const MappedFile& witness, const MappedFile* symbols) const {
    return fmt::format("{} does not satisfy constraint {} of {} (counting from 0).{} In all it violates {} of {}.",
                       witness.name(), first, r1cs.name(), symbols != nullptr ? signals_of(constraint, *symbols) : "",
                       count, read_r1cs_header(r1cs).constraints);
}

std::optional<Violation> find_violation(const MappedFile& r1cs, const MappedFile& witness,
                                        const std::function<void(std::uint64_t, const Constraint&)>& visit) {
    const R1csHeader header = read_r1cs_header(r1cs);
    const Witness values = read_witness(witness, {.curve = header.curve, .wires = header.wires}, r1cs.name());
    auto violation = with_curve(
        header.curve, [&]<class Curve>(Curve) { return find_in<typename Curve::Fr>(r1cs, witness, values, visit); });
    for (const MappedFile* file : {&r1cs, &witness}) file->check_unchanged();
    return violation;
}

}  // namespace millrace

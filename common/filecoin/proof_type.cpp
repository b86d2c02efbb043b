#include "common/filecoin/proof_type.hpp"

#include <algorithm>
#include <array>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/base/units.hpp"

namespace millrace::filecoin {
namespace {

constexpr std::array<std::uint64_t, 5> registered_sizes{2 * kibibyte, 8 * mebibyte, 512 * mebibyte, 32 * gibibyte,
                                                        64 * gibibyte};

/// Indexed by `ProofType::group`.
constexpr std::array<std::string_view, 4> seal_suffixes{"", "_1", "_1_Feat_SyntheticPoRep",
                                                        "_2_Feat_NonInteractivePoRep"};
constexpr unsigned non_interactive_group = 3;

/// The first and the last group of five numbers that Millrace proves.
std::pair<unsigned, unsigned> groups_of(Kind kind) {
    if (kind == Kind::porep) return {0, 2};
    return kind == Kind::window ? std::pair{1U, 2U} : std::pair{0U, 0U};
}

ProofType in_group(const Shape& shape, unsigned group) {
    const auto* size = std::find(registered_sizes.begin(), registered_sizes.end(), shape.sector_bytes());
    return {shape, static_cast<std::uint32_t>(5 * group + (size - registered_sizes.begin()) % 5)};
}

ProofType unless_non_interactive(const ProofType& type, std::string_view where) {
    if (type.shape.kind != Kind::porep || type.number / 5 != non_interactive_group) return type;
    fail(Fault::input, "{} is for {}, a non-interactive PoRep, which Millrace does not prove", where, type.seal_name());
}

}  // namespace

ProofType ProofType::registered(Kind kind, std::uint64_t number, std::string_view where) {
    const ProofType type{*Shape::standard(kind, registered_sizes[number % 5]),
                         static_cast<std::uint32_t>(std::min<std::uint64_t>(number, UINT32_MAX))};
    if (unless_non_interactive(type, where).is_supported()) return type;
    const auto [first, last] = groups_of(kind);
    fail(Fault::input, "{} has registered_proof {}, but those of {} are {} to {}", where, number, kind_name(kind),
         5 * first, 5 * last + 4);
}

ProofType ProofType::of_seal_named(std::string_view name, std::string_view where) {
    for (std::uint64_t bytes = registered_sizes.front(); bytes <= registered_sizes.back(); bytes *= 2) {
        const auto shape = Shape::standard(Kind::porep, bytes);
        for (unsigned group = 0; shape && group < seal_suffixes.size(); ++group) {
            if (const ProofType type = in_group(*shape, group); type.seal_name() == name)
                return unless_non_interactive(type, where);
        }
    }
    fail(Fault::input, "{} is for '{}', which is not one of Filecoin's seal proofs", where,
         printable(name.substr(0, 64)));
}

ProofType ProofType::current(const Shape& shape) {
    return in_group(shape, shape.kind == Kind::porep ? 1 : groups_of(shape.kind).second);
}

std::string ProofType::seal_shape_name() const {
    const unsigned size_bits = shape.node_bits + 5;
    return fmt::format("StackedDrg{}{}iBV1", 1U << size_bits % 10, " KMG"[size_bits / 10]);
}

std::string ProofType::seal_name() const { return seal_shape_name() + std::string(seal_suffixes.at(group())); }

bool ProofType::is_registered() const { return registered_sizes[number % 5] == shape.sector_bytes(); }

bool ProofType::is_supported() const {
    const auto [first, last] = groups_of(shape.kind);
    return group() >= first && group() <= last && *this == in_group(shape, group());
}

}  // namespace millrace::filecoin

#pragma once

#include <optional>

#include "common/formats/snarkjs/r1cs.hpp"

namespace millrace {

/// The constraints of an .r1cs that a witness does not satisfy.
struct Violation {
    std::uint64_t first = 0, count = 0;
    /// The first one's terms.
    Constraint constraint;

    /// Names the constraint, and with circom's .sym its signals. It holds no value.
    [[nodiscard]] std::string describe(const MappedFile& r1cs, const MappedFile& witness,
                                       const MappedFile* symbols = nullptr) const;
};

/// Empty if the witness satisfies every constraint. One for another circuit is a `Fault::input`. `visit` gets each
/// constraint.
std::optional<Violation> find_violation(
    const MappedFile& r1cs, const MappedFile& witness,
    const std::function<void(std::uint64_t index, const Constraint&)>& visit = nullptr);

}  // namespace millrace

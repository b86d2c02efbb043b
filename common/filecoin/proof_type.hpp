#pragma once

#include "common/filecoin/shape.hpp"

namespace millrace::filecoin {

/// One of the chain's registered proofs: a circuit, and the rules that choose its challenges and its graph.
struct ProofType {
    Shape shape;
    /// The chain's number. Five in a row differ only in the sector's size, and share their rules.
    std::uint32_t number = 0;

    /// A number that the chain does not have for the kind, or a non-interactive PoRep, is a `Fault::input`. `where`
    /// begins the message.
    static ProofType registered(Kind kind, std::uint64_t number, std::string_view where);
    /// Like `registered`, for a PoRep, by the name in its C1 output.
    static ProofType of_seal_named(std::string_view name, std::string_view where);
    /// The rules that the chain uses today. A sector size that the chain lacks borrows the number of 2 KiB.
    static ProofType current(const Shape& shape);

    /// The name in a C1 output, and the name under which that lists its vanilla proofs.
    [[nodiscard]] std::string seal_name() const;
    [[nodiscard]] std::string seal_shape_name() const;

    /// A PoRep of V1 orders and derives its parents in an older way.
    [[nodiscard]] bool has_first_graph() const { return group() == 0; }
    /// A synthetic PoRep picks its challenges from a list that comm_r has fixed.
    [[nodiscard]] bool is_synthetic() const { return shape.kind == Kind::porep && group() == 2; }
    /// The challenges of a WindowPoSt of V1 depend on the sector's place among all that are proved.
    [[nodiscard]] bool counts_sectors() const { return shape.kind == Kind::window && group() == 1; }
    /// False for the sizes that only tests have.
    [[nodiscard]] bool is_registered() const;
    /// Whether the number is one that the kind can have.
    [[nodiscard]] bool is_supported() const;

    friend bool operator==(const ProofType&, const ProofType&) = default;

private:
    [[nodiscard]] unsigned group() const { return number / 5; }
};

}  // namespace millrace::filecoin

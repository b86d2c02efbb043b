#pragma once

#include <array>
#include <span>

#include "common/filecoin/element.hpp"
#include "common/filecoin/poseidon/definition.hpp"

/// The circuits in this folder are written once, over any *system*. The plain one gives the matrices, and the fast one
/// writes a partition's vectors. The order in which they allocate and enforce is a format: Filecoin's keys fix it.
namespace millrace::filecoin {

/// A SHA-256 digest or a field element's bytes, as eight big-endian words.
template <class Word>
using Words256 = std::array<Word, 8>;

// clang-format off
template <class S>
concept System = requires(S cs, Element value, typename S::Num num, typename S::Sum sum, typename S::Word word,
                          std::span<const typename S::Num> nums, Poseidon hash) {
    // A `Num` is a variable with its `value`, and a `Sum` is a linear combination of them.
    { cs.one() } -> std::same_as<typename S::Num>;
    { cs.allocate(value) } -> std::same_as<typename S::Num>;
    // The next public input. Its value is the one that the chain derives, whatever the circuit computes.
    { cs.input() } -> std::same_as<typename S::Num>;
    { value * typename S::Sum(num) + sum - num } -> std::same_as<typename S::Sum>;
    // A row: a times b is c.
    cs.enforce(sum, sum, sum);

    // Each system has its own form of the two gadgets that make nearly all of the rows.
    { cs.poseidon(hash, nums) } -> std::same_as<typename S::Num>;
    // SHA-256's operations on a `Word` of 32 bits: see plain/words.hpp.
    typename S::Words;
};
// clang-format on

}  // namespace millrace::filecoin

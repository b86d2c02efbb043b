#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "common/algebra/bigint.hpp"
#include "common/formats/key_header.hpp"

namespace millrace {

/// The matrices A and B in compressed sparse rows, with a dictionary of coefficients. Their rows alternate, as
/// *lines*: line 2i is A's row i and line 2i + 1 is B's.
class Matrices {
public:
    struct Entry {
        std::uint32_t wire;
        std::uint32_t coefficient;  ///< An index into the dictionary.
    };

    /// In `small_coefficients`, marks a coefficient that is not a 64-bit signed integer modulo r.
    static constexpr std::int64_t not_small = std::numeric_limits<std::int64_t>::min();

    struct Coefficient {
        Scalar plain;
        Scalar montgomery;
    };

    /// Maps what `build_matrices` made, in this process or another, and checks every index in it.
    explicit Matrices(Descriptor file);

    /// The header of the key that they came from.
    [[nodiscard]] const KeyHeader& key() const { return key_; }
    /// At least 1, and at most the domain's size.
    [[nodiscard]] std::uint64_t rows() const { return line_starts_.size() / 2; }
    [[nodiscard]] const Descriptor& descriptor() const { return file_.descriptor(); }
    [[nodiscard]] std::uint64_t size_bytes() const { return file_.bytes().size(); }

    /// Line i has the entries from `line_starts()[i]` up to `line_starts()[i + 1]`.
    [[nodiscard]] std::span<const std::uint32_t> line_starts() const { return line_starts_; }
    [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
    [[nodiscard]] std::span<const Entry> line(std::uint64_t index) const {
        return entries_.subspan(line_starts_[index], line_starts_[index + 1] - line_starts_[index]);
    }
    [[nodiscard]] std::span<const Coefficient> coefficients() const { return coefficients_; }
    [[nodiscard]] std::span<const std::int64_t> small_coefficients() const { return small_coefficients_; }

    /// Takes the pages out of this process's page tables; they can still be read.
    void drop_pages() const { file_.drop_pages(file_.bytes()); }

private:
    void check_indices() const;

    MappedFile file_;
    KeyHeader key_;
    std::span<const std::uint32_t> line_starts_;
    std::span<const Entry> entries_;
    std::span<const Coefficient> coefficients_;
    std::span<const std::int64_t> small_coefficients_;
};

}  // namespace millrace

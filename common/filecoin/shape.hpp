#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace millrace::filecoin {

/// A partition file keeps these numbers: add only at the end.
enum class Kind : std::uint8_t { porep, snap, window, winning };

/// The levels of a Merkle tree over a sector's nodes, from the leaves up: those of arity 8, and then the binary ones.
struct Tree {
    unsigned octal_levels = 0, binary_levels = 0;
    /// The data tree is hashed with SHA-256, and the others with Poseidon.
    bool uses_sha256 = false;

    [[nodiscard]] constexpr unsigned levels() const { return octal_levels + binary_levels; }
    [[nodiscard]] constexpr unsigned arity(unsigned level) const { return level < octal_levels ? 8 : 2; }
    /// How many bits of a leaf's index the levels below this one use.
    [[nodiscard]] constexpr unsigned bits_below(unsigned level) const { return level + 2 * octal_below(level); }
    /// How many children the levels below this one have along one path.
    [[nodiscard]] constexpr unsigned children_below(unsigned level) const { return 2 * level + 6 * octal_below(level); }
    /// Which child the path to a leaf takes at this level.
    [[nodiscard]] constexpr unsigned position(std::uint64_t leaf, unsigned level) const {
        return (leaf >> bits_below(level)) % arity(level);
    }

private:
    [[nodiscard]] constexpr unsigned octal_below(unsigned level) const {
        return level < octal_levels ? level : octal_levels;
    }
};

/// A node of the stacked graph has this many parents in its own layer, and then this many in the layer before.
inline constexpr unsigned drg_parents = 6, expander_parents = 8, all_parents = drg_parents + expander_parents;
/// A label hashes this many parent labels, repeating its parents to make up the number.
inline constexpr unsigned hashed_parents = 37;

/// The parameters that determine one circuit, and so one key.
struct Shape {
    Kind kind = Kind::porep;
    /// A sector has 2^node_bits nodes, of 32 bytes each.
    std::uint32_t node_bits = 0;
    /// Challenges per partition or, for a PoSt, per sector.
    std::uint32_t challenges = 0;
    /// Sectors per partition of a PoSt. A WinningPoSt repeats its one sector for each challenge.
    std::uint32_t sectors = 0;
    /// Only a PoRep has layers.
    std::uint32_t layers = 0;

    /// Empty unless Filecoin has sectors of that size, or rust-fil-proofs tests with them (16 and 32 KiB).
    static std::optional<Shape> standard(Kind kind, std::uint64_t sector_bytes);
    /// From an id such as "porep-32g", in either case.
    static std::optional<Shape> named(std::string_view id);
    /// Like `named`, but an unknown id is a `Fault::input` that lists the known ones.
    static Shape parse(std::string_view id);

    [[nodiscard]] std::string id() const;
    /// What rust-fil-proofs calls the .params in its parameter folder.
    [[nodiscard]] std::string key_file_name() const;

    [[nodiscard]] bool is_post() const { return kind == Kind::window || kind == Kind::winning; }
    [[nodiscard]] std::uint64_t nodes() const { return std::uint64_t{1} << node_bits; }
    [[nodiscard]] std::uint64_t sector_bytes() const { return 32 * nodes(); }
    [[nodiscard]] Tree data_tree() const { return {0, node_bits, true}; }
    /// A PoRep's column tree has this shape too.
    [[nodiscard]] Tree replica_tree() const { return {node_bits / 3, node_bits % 3, false}; }
    /// rust-fil-proofs stores a large replica's tree in parts, and keeps this many of its last levels apart.
    [[nodiscard]] unsigned compound_levels() const;

    /// Partitions per proof. Returns 1 for a WindowPoSt, whose real count depends on its sectors.
    [[nodiscard]] unsigned partitions() const;
    /// The circuit repeats one step this often: for each challenge, or for each sector of a PoSt.
    [[nodiscard]] unsigned steps() const { return is_post() ? sectors : challenges; }
    /// How many paths a PoSt's payload has for one sector.
    [[nodiscard]] unsigned paths_per_sector() const { return kind == Kind::winning ? sectors : challenges; }
    /// The number of public inputs, including the constant 1.
    [[nodiscard]] unsigned inputs() const;

    friend bool operator==(const Shape&, const Shape&) = default;
};

/// How SnapDeals cuts a challenge's bits, from the lowest: a path up to an apex leaf, that leaf, and the partition.
struct SnapLayout {
    explicit SnapLayout(const Shape& shape);

    unsigned partition_bits, apex_bits, path_bits;
    /// How many of a node's top bits pick its encoding factor. The circuit lets the prover choose among these.
    std::vector<unsigned> region_bit_choices;
    /// The choice that the chain verifies.
    unsigned choice;

    [[nodiscard]] unsigned region_bits() const { return region_bit_choices[choice]; }
    /// A challenge's bits below those of the partition come from a hash, which gives several challenges.
    [[nodiscard]] unsigned random_bits() const { return path_bits + apex_bits; }
    [[nodiscard]] unsigned challenges_per_digest() const { return 254 / random_bits(); }
    [[nodiscard]] unsigned digests(const Shape& shape) const {
        return (shape.challenges + challenges_per_digest() - 1) / challenges_per_digest();
    }
};

/// Such as "WindowPoSt".
std::string_view kind_name(Kind kind);

}  // namespace millrace::filecoin

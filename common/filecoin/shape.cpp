#include "common/filecoin/shape.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "common/base/error.hpp"
#include "common/base/printable.hpp"
#include "common/filecoin/hashes.hpp"

namespace millrace::filecoin {
namespace {

/// What Filecoin sets for each size of sector.
struct SectorSize {
    std::string_view name;
    unsigned node_bits, compound_levels;
    unsigned porep_partitions, porep_challenges, layers;
    unsigned snap_partitions, snap_challenges;
    unsigned window_sectors;
};

constexpr std::array<SectorSize, 7> sector_sizes{{
    {"2k", 6, 0, 1, 2, 2, 1, 10, 2},
    {"16k", 9, 1, 1, 2, 2, 2, 10, 2},
    {"32k", 10, 2, 1, 2, 2, 2, 10, 2},
    {"8m", 18, 0, 1, 2, 2, 4, 10, 2},
    {"512m", 24, 0, 1, 2, 2, 16, 86, 2},
    {"32g", 30, 1, 10, 18, 11, 16, 86, 2349},
    {"64g", 31, 2, 10, 18, 11, 16, 86, 2300},
}};

constexpr std::array<std::string_view, 4> id_prefixes{"porep", "snap", "wpost", "winning"};

const SectorSize& size_of(const Shape& shape) {
    const auto* found = std::find_if(sector_sizes.begin(), sector_sizes.end(),
                                     [&](const SectorSize& size) { return size.node_bits == shape.node_bits; });
    MILLRACE_CHECK(found != sector_sizes.end());
    return *found;
}

Shape standard_shape(Kind kind, const SectorSize& size) {
    if (kind == Kind::porep) return {kind, size.node_bits, size.porep_challenges, 0, size.layers};
    if (kind == Kind::snap) return {kind, size.node_bits, size.snap_challenges};
    return kind == Kind::window ? Shape{kind, size.node_bits, 10, size.window_sectors}
                                : Shape{kind, size.node_bits, 1, 66};
}

}  // namespace

std::optional<Shape> Shape::standard(Kind kind, std::uint64_t sector_bytes) {
    for (const SectorSize& size : sector_sizes) {
        if (const Shape shape = standard_shape(kind, size); shape.sector_bytes() == sector_bytes) return shape;
    }
    return std::nullopt;
}

std::optional<Shape> Shape::named(std::string_view id) {
    for (const Kind kind : {Kind::porep, Kind::snap, Kind::window, Kind::winning}) {
        for (const SectorSize& size : sector_sizes) {
            if (const Shape shape = standard_shape(kind, size); boost::iequals(shape.id(), id)) return shape;
        }
    }
    return std::nullopt;
}

Shape Shape::parse(std::string_view id) {
    if (const auto shape = named(id)) return *shape;
    fail(Fault::input,
         "'{}' is not one of Filecoin's circuits. An id is porep, snap, wpost or winning, then a hyphen, then 2k, 8m, "
         "512m, 32g or 64g",
         printable(id.substr(0, 64)));
}

std::string Shape::id() const {
    return fmt::format("{}-{}", id_prefixes.at(static_cast<std::size_t>(kind)), size_of(*this).name);
}

/// The name ends in the hash of a description of the circuit.
std::string Shape::key_file_name() const {
    const std::string tree =
        fmt::format("merkletree-poseidon_hasher-8-{}-{}", compound_levels() > 0 ? 8 : 0, compound_levels() > 1 ? 2 : 0);
    const auto name = [](const std::string& prefix, const std::string& description) {
        return fmt::format("v28-{}-{:02x}.params", prefix, fmt::join(sha256(description), ""));
    };
    if (is_post()) {
        return name("proof-of-spacetime-fallback-" + tree,
                    fmt::format("FallbackPoSt::PublicParams{{sector_size: {}, challenge_count: {}, sector_count: {}}}",
                                sector_bytes(), challenges, sectors));
    }
    if (kind == Kind::snap) {
        return name("empty-sector-update-" + tree,
                    fmt::format("empty_sector_update::PublicParams{{ sector_nodes: {} }}", nodes()));
    }
    return name("stacked-proof-of-replication-" + tree + "-sha256_hasher",
                fmt::format("layered_drgporep::PublicParams{{ graph: stacked_graph::StackedGraph{{expansion_degree: {} "
                            "base_graph: drgraph::BucketGraph{{size: {}; degree: {}; hasher: poseidon_hasher}} }}, "
                            "challenges: LayerChallenges {{ layers: {}, max_count: {} }}, tree: {} }}",
                            expander_parents, nodes(), drg_parents, layers, challenges, tree));
}

unsigned Shape::compound_levels() const { return size_of(*this).compound_levels; }

unsigned Shape::partitions() const {
    if (is_post()) return 1;
    return kind == Kind::porep ? size_of(*this).porep_partitions : size_of(*this).snap_partitions;
}

unsigned Shape::inputs() const {
    if (is_post()) return 1 + sectors * (1 + challenges);
    return kind == Kind::porep ? 1 + 3 + challenges * (all_parents + 4) : 1 + 4;
}

SnapLayout::SnapLayout(const Shape& shape)
    : partition_bits(std::countr_zero(shape.partitions())),
      apex_bits(shape.node_bits <= 8 ? 3 : 7),
      path_bits(shape.node_bits - partition_bits - apex_bits),
      region_bit_choices(shape.node_bits <= 10 ? std::vector(6, 1U) : std::vector{7U, 8U, 9U, 10U, 11U, 12U}),
      choice(shape.node_bits <= 10 ? 0 : 3) {}

std::string_view kind_name(Kind kind) {
    constexpr std::array<std::string_view, 4> names{"PoRep", "SnapDeals", "WindowPoSt", "WinningPoSt"};
    return names.at(static_cast<std::size_t>(kind));
}

}  // namespace millrace::filecoin

#pragma once

#include <optional>
#include <vector>

#include "gpu_worker/cpu/host_buffer.hpp"
#include "gpu_worker/cpu/signed_scalars.hpp"

namespace millrace {

struct RepeatMemory {
    HostBuffer<std::uint32_t> slots, groups;
};

/// The wide values that several wires of a witness share. Such wires' bases can be added first, and multiplied once.
/// Merkle paths that meet repeat every wire of their common hashes, and a padded circuit repeats whole parts.
class RepeatedScalars {
public:
    static constexpr std::uint32_t no_group = UINT32_MAX;

    /// Looks at the first `wires` scalars. Empty, after a glance at a sample, unless enough of them repeat. Otherwise
    /// those that do are zero in `scalars` until `put_back`.
    static std::optional<RepeatedScalars> take_from(const ScalarTable& scalars, std::size_t wires,
                                                    RepeatMemory& memory);

    void put_back(const ScalarTable& scalars) const;

    [[nodiscard]] std::size_t group_count() const { return values_.size(); }
    /// For any index of the scalars' table.
    [[nodiscard]] std::uint32_t group_of(std::size_t index) const {
        return index < group_of_wire_.size() ? group_of_wire_[index] : no_group;
    }
    /// Each group's scalar.
    [[nodiscard]] ScalarTable table() { return {values_, bit_lengths_}; }

private:
    std::span<std::uint32_t> group_of_wire_;
    std::vector<SignedScalar> values_;
    std::vector<std::uint8_t> bit_lengths_;
};

}  // namespace millrace

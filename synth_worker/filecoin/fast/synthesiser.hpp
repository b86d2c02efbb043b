#pragma once

#include "common/filecoin/partition.hpp"
#include "common/segment/writable_segments.hpp"
#include "synth_worker/filecoin/fast/system.hpp"

namespace millrace::filecoin {

/// Writes partitions of one circuit into segments, in the packed form, with no matrix.
class Synthesiser {
public:
    enum class Threads : std::uint8_t { one, all };

    /// Measures the circuit, by making its prologue and one step.
    explicit Synthesiser(const Shape& shape);

    /// The rows include the one that bellperson appends for each input.
    [[nodiscard]] PartitionShape vectors() const;
    /// An upper bound on the segments that any partition needs.
    [[nodiscard]] std::uint64_t segments(std::uint64_t segment_bytes) const;

    /// The partition is of this circuit, with its lengths and reduced values. The witness's public inputs are those
    /// that the chain derives. Empty, with the segments left unreadable, if the partition does not satisfy the circuit.
    [[nodiscard]] std::optional<SegmentUsage> synthesise(const Partition& partition, Threads threads,
                                                         WritableSegments segments, const SegmentTag& tag) const;

private:
    Shape shape_;
    Extent prologue_, step_;
    std::uint64_t most_wide_values_;
};

}  // namespace millrace::filecoin

#pragma once

#include "common/os/mapped_file.hpp"
#include "synth_worker/filecoin/fast/synthesiser.hpp"

namespace millrace::filecoin {

/// One of Filecoin's circuits, as a synthesis process serves it.
class NativeCircuit {
public:
    explicit NativeCircuit(const Shape& shape) : shape_(shape), synthesiser_(shape) {}

    [[nodiscard]] const Synthesiser& synthesiser() const { return synthesiser_; }

    /// A .params whose sections have other sizes than the circuit gives is a `Fault::input`.
    [[nodiscard]] Descriptor densities_for(const MappedFile& key) const;

    /// An estimate of what one synthesis takes, outside its segments.
    [[nodiscard]] std::uint64_t working_bytes() const;

    /// Synthesises a partition file. One that does not satisfy the circuit is a `Fault::input` that says why.
    [[nodiscard]] SegmentUsage synthesise(const MappedFile& file, Synthesiser::Threads threads,
                                          WritableSegments segments, const SegmentTag& tag) const;

private:
    Shape shape_;
    Synthesiser synthesiser_;
};

}  // namespace millrace::filecoin
